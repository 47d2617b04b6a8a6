from datetime import UTC, datetime

import pytest
import time_machine

from tests.support.nights import make_project
from tests.support.services import running_services


@pytest.fixture
def services(monkeypatch):
    with running_services() as stand_in:
        for name, value in stand_in.environment.items():
            monkeypatch.setenv(name, value)
        yield stand_in


@pytest.fixture
def project(tmp_path, services):
    return make_project(tmp_path / "a project")


@pytest.fixture
def clock():
    """The evening of Tuesday 10 June 2025 in New York."""
    with time_machine.travel(datetime(2025, 6, 10, 23, tzinfo=UTC)) as traveller:
        yield traveller
