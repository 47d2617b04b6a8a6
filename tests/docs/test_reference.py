import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.cli_reference import reference

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_command_reference_is_current():
    assert (ROOT / "docs/cli.md").read_text() == reference(), "run python -m tests.support.cli_reference > docs/cli.md"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_benchmarks_exist(page):
    text = page.read_text()
    targets = [page.parent / link for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", text)]
    targets += [ROOT / f"benchmarks/{name}.py" for name in re.findall(r"-m benchmarks\.(\w+)", text)]
    assert [str(target) for target in targets if not target.exists()] == []


def test_help_loads_no_heavy_library():
    code = "import sys, newsvane.cli; print(sorted({'polars', 'numpy', 'torch', 'pydantic'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"
