import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("NEWSVANE_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and captures beside the checkout, which CI must have."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir() and not os.environ.get("CI"):
        pytest.skip("needs ../shared")
    return folder


@pytest.fixture
def cli(tmp_path):
    """Run the real command in a scratch folder."""

    def run(*arguments, cwd=tmp_path, **options):
        command = [sys.executable, "-m", "newsvane", *map(str, arguments)]
        return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False, **options)

    return run
