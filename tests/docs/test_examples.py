"""Runs every `sh` and `python` block of the manual, page by page, on simulated files and loopback services."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from newsvane import Project
from newsvane.cli import app
from tests.support.edgar import Edgar, Filing, form4, trade
from tests.support.example_files import write_example_files
from tests.support.llm import LanguageModels
from tests.support.services import running_services

ROOT = Path(__file__).parents[2]
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
RUNNERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}
BLOCKS = {page.name: BLOCK.findall(page.read_text()) for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
# Shown as text, since they need a cluster, cron or the public sets.
RUN_ELSEWHERE = (
    "newsvane label headlines.parquet --out /shared/",  # its like, in tests/api/test_label_cluster.py
    "newsvane run --project ~/",  # below
    "newsvane train builtin ",  # its like, in tests/training/test_recipe.py
)


@pytest.mark.parametrize("page", [page for page, blocks in BLOCKS.items() if RUNNERS.keys() & dict(blocks).keys()])
def test_examples_run(page, tmp_path):
    write_example_files(page, tmp_path)
    with running_services() as services, LanguageModels() as models:
        Edgar(services.server, [Filing(1), Filing(2, "4", body=form4(trade()), exhibits={})])
        environment = os.environ | services.environment | models.environment()
        environment |= {"HF_HUB_OFFLINE": "1", "CUDA_VISIBLE_DEVICES": "", "PATH": PATH}
        if page == "filings.md":
            environment["NEWSVANE_EDGAR_CONTACT"] = "Your Name you@example.com"
        for language, code in BLOCKS[page]:
            if language in RUNNERS:
                command = [*RUNNERS[language], code]
                done = subprocess.run(command, cwd=tmp_path, env=environment, input="", capture_output=True, text=True)
                assert done.returncode == 0, f"{code}\n{done.stdout[-1500:]}\n{done.stderr[-1500:]}"


def test_the_cron_line_runs_from_any_folder(tmp_path):
    entry = next(code for kind, code in BLOCKS["nightly.md"] if kind == "text" and "* * *" in code)
    Project.init(["NVDA"], tmp_path / "stocks")
    with running_services() as services:
        environment = services.environment | {"HOME": str(tmp_path), "PATH": PATH}
        subprocess.run(["sh", "-c", entry.split(maxsplit=5)[5]], cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / "stocks/brief.html").exists()


def test_the_few_commands_that_are_only_shown_are_valid():
    texts = (code for page, blocks in BLOCKS.items() if page != "cli.md" for kind, code in blocks if kind == "text")
    shown = re.findall(r"\bnewsvane [a-z].*", "\n".join(texts))
    assert [line for line in shown if not line.startswith(RUN_ELSEWHERE)] == [], "make these `sh` blocks"
    for line in shown:
        command, words = typer.main.get_command(app), shlex.split(line, comments=True)[1:]
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context("newsvane", words)  # raises on an unknown or missing option
