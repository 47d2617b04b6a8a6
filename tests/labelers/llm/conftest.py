import pytest

from tests.support.llm import LanguageModels


@pytest.fixture
def models(monkeypatch):
    with LanguageModels() as stand_in:
        for name, value in stand_in.environment().items():
            monkeypatch.setenv(name, value)
        yield stand_in
