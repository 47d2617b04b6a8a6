"""Against the server that .ci/start-ollama starts. Its model is too small to be right, so only form is checked."""

import os

import httpx
import pytest

from newsvane.labelers.catalog import make_labeler
from tests.support.readers import pairs_of

PAIRS = pairs_of("Norvane beats estimates", "Tessaly recalls meals")


@pytest.fixture
def model(monkeypatch):
    name = os.environ.get("NEWSVANE_TEST_OLLAMA_MODEL")
    if not name:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs the server of .ci/start-ollama")
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://{os.environ['OLLAMA_HOST']}/v1")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    return name


@pytest.mark.parametrize("route", ["ollama", "openai"])
def test_a_tiny_model_is_held_to_the_schema(model, route):
    answers = make_labeler(f"{route}:{model},prompt=sentiment").label(PAIRS)
    assert "failed" not in answers["status"].to_list(), answers["reason"].to_list()


def test_the_server_refuses_input_longer_than_the_context(model):
    answers = make_labeler(f"ollama:{model},context=256").label(PAIRS)
    assert answers["status"].to_list() == ["failed"] * 2
    assert "exceeds the context" in answers["reason"][0]


def test_silent_cutting_on_the_openai_route_is_noticed(model):
    recipe = {"model": "short-context", "from": model, "parameters": {"num_ctx": 256}, "stream": False}
    httpx.post(f"http://{os.environ['OLLAMA_HOST']}/api/create", json=recipe, timeout=60).raise_for_status()
    answers = make_labeler("openai:short-context").label(PAIRS.head(1))
    assert answers["status"][0] == "failed"
    assert "longer than the model's context" in answers["reason"][0]


def test_a_model_that_was_never_pulled_is_named(model):
    assert "cannot serve absent" in make_labeler("ollama:absent").label(PAIRS)["reason"][0]
