"""Runs every `sh` and `python` block of the manual, page by page, on simulated files and loopback services."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from newsvane.studies.simulation import Scenario, simulate
from tests.support.llm import LanguageModels
from tests.support.services import running_services

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if BLOCK.search(page.read_text())]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    tickers = 40 if page.name == "lexicon.md" else 12  # its target needs 20 tickers a day
    simulate(Scenario(days=120, tickers=tickers, same=0.02)).write(tmp_path)
    with running_services() as services, LanguageModels() as models:
        environment = os.environ | services.environment | models.environment()
        environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        for language, code in BLOCK.findall(page.read_text()):
            command = ["bash", "-euo", "pipefail", "-c"] if language == "sh" else [sys.executable, "-c"]
            done = subprocess.run(
                [*command, code], cwd=tmp_path, env=environment, input="", capture_output=True, text=True
            )
            assert done.returncode == 0, f"{code}\n{done.stdout[-1500:]}\n{done.stderr[-1500:]}"
