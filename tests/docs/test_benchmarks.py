import sys
from pathlib import Path

import pytest

from benchmarks import __main__ as runner


def test_the_manual_lists_every_benchmark():
    page = (Path(__file__).parents[2] / "docs/benchmarks.md").read_text(encoding="utf-8")
    assert [name for name in runner.all_names() if f"`{name}`" not in page] == []


def test_a_failing_benchmark_loses_no_other_result(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("benchmarks").mkdir()
    scripts = {"__init__": "", "first": "print(1)", "broken": "raise SystemExit(3)", "last": "print(2)"}
    for name, code in scripts.items():
        Path(f"benchmarks/{name}.py").write_text(code)
    monkeypatch.setattr(runner, "all_names", lambda: ["first", "broken", "last"])
    monkeypatch.setattr(sys, "argv", ["benchmarks"])
    with pytest.raises(SystemExit, match="Failed: broken"):
        runner.main()
    assert {path.stem: path.read_text() for path in runner.RESULTS.iterdir()} == {"first": "1\n", "last": "2\n"}
