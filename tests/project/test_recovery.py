import itertools
import shutil
import subprocess
import sys

import pytest

from newsvane import Project
from newsvane.project import store
from tests.support.kills import kill_trial
from tests.support.nights import Keywords, contents
from tests.support.services import Story, hours_ago

WITH_SMALL_FILES = (
    "import resource; from newsvane.cli import main; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)); main()"
)


def test_a_killed_run_ends_as_an_undisturbed_one(tmp_path):
    (outcome,) = kill_trial(tmp_path, kills=1, tickers=8, labeler="vader", seed=1)
    assert (outcome["exit"], outcome["differing"]) == (0, [])


def test_so_does_one_that_stops_before_any_one_commit(project, services, tmp_path, monkeypatch):
    services.add(Story("NRVN", "Norvane wins order", hours_ago(2)), Story("KLVR", "Kolvera loses case", hours_ago(3)))
    calm = Project(shutil.copytree(project.folder, tmp_path / "calm"))
    calm.run(labelers=[Keywords()])
    commits, write = len(list(calm.folder.glob("store/*/_delta_log/*.json"))), store.write_deltalake
    expected = contents(calm)
    assert commits == 9
    for allowed in range(commits):
        made = itertools.count()

        def until_the_disk_is_full(*arguments, allowed=allowed, made=made, **options):
            if next(made) == allowed:
                raise OSError("No space left on device")
            write(*arguments, **options)

        stopped = Project(shutil.copytree(project.folder, tmp_path / str(allowed)))
        monkeypatch.setattr(store, "write_deltalake", until_the_disk_is_full)
        with pytest.raises(store.StoreError, match="No space left"):
            stopped.run(labelers=[Keywords()])
        services.server.requests.clear()
        stopped.run(labelers=[Keywords()])
        assert contents(stopped) == expected
        assert len(services.asked("/rss/search")) == (4 if allowed < 3 else 0)


def test_a_write_cut_short_by_the_system_loses_nothing(project, services):
    services.add(Story("NRVN", "Norvane wins order", hours_ago(2)))
    project.run(labelers=[Keywords()])
    before, page = contents(project), (project.folder / "brief.html").read_text()
    services.add(Story("TSSL", "Tessaly loses case", hours_ago(1)))

    command = [sys.executable, "-B", "-c", WITH_SMALL_FILES, "run"]
    result = subprocess.run(command, cwd=project.folder, capture_output=True, text=True, check=False)
    assert result.returncode == 2
    assert "Nothing already stored was changed" in result.stderr
    assert "Traceback" not in result.stderr
    assert (contents(project), (project.folder / "brief.html").read_text()) == (before, page)
    project.run(labelers=[Keywords()])
    assert project.table("labels").height == 2
