"""Runs the parts of a labelling job on a Ray cluster."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from newsvane.api.label_job import LabelJob
from newsvane.api.label_parts import judge_part
from newsvane.core.errors import InputError, require_extra
from newsvane.labelers.catalog import trace_labeler

# A task is given one core, and Ray runs as many tasks on a node as it has cores.
_WORKER = {"env_vars": {"POLARS_MAX_THREADS": "1", "RAYON_NUM_THREADS": "1"}}


def judge_on_cluster(address: str, job: LabelJob, parts: Sequence[tuple[Path, Path]]) -> None:
    """Label each Parquet part in a Ray Data task. A part is written whole or not at all, so retries are safe."""
    require_extra("ray", "--ray")
    if any(trace_labeler(choice).capped for choice in job.choices):
        raise InputError("A spending cap cannot be shared among Ray's workers. Use Claude with batch=true instead.")
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    import ray

    if not parts:
        return
    try:
        ray.init(address, ignore_reinit_error=True, log_to_driver=False, logging_level="ERROR", runtime_env=_WORKER)
    except (ConnectionError, ValueError) as error:
        raise InputError(f"No Ray cluster answers at {address}: {error}") from None
    paths = [{"headlines": str(headlines), "judged": str(judged)} for headlines, judged in parts]
    # A fresh copy travels without the loaded models, which each worker opens for itself.
    arguments = (replace(job), job.digest, str(Path.cwd()))
    try:
        ray.data.from_items(paths, override_num_blocks=len(paths)).map(_judge, fn_args=arguments).materialize()
    except ray.exceptions.RayError as error:
        raise InputError(f"Labelling failed on the cluster: {str(error).strip().splitlines()[-1]}") from None


def _judge(part: dict[str, Any], job: LabelJob, digest: str, folder: str) -> dict[str, Any]:
    if not Path(part["headlines"]).exists():
        raise InputError(f"A node cannot see {part['headlines']}. Put --out on storage that all nodes share.")
    if Path(folder).is_dir():
        os.chdir(folder)  # labelers may be named by relative paths or in newsvane.toml
    if job.digest != digest:
        raise InputError("A node has another version of the labelers. Install the same newsvane on every node.")
    judge_part(job, Path(part["headlines"]), Path(part["judged"]))
    return part
