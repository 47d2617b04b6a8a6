import gzip

import pytest

from newsvane import InputError
from newsvane.sources.http import Client, FetchError, Network, Service, fetching
from tests.support.server import Reply, StandIn


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with StandIn() as stand_in:
        yield stand_in


def client(server, pace=0, network=None, headers=None, **options):
    return Client(Service("trial", server.url, pace, **options), network, headers)


@pytest.mark.parametrize("given", ["", "/", "/rss", "/rss/search"])
def test_an_override_may_include_the_start_of_the_path(monkeypatch, given):
    monkeypatch.setenv("NEWSVANE_TRIAL_URL", f"http://127.0.0.1:1/proxy{given}")
    assert Service("trial", "", 1).address("/rss/search") == "http://127.0.0.1:1/proxy/rss/search"


def test_a_host_is_not_taken_for_the_start_of_the_path_and_an_empty_override_is_none(monkeypatch):
    for given, base in (("http://api", "http://api"), ("", "http://127.0.0.1:1")):
        monkeypatch.setenv("NEWSVANE_TRIAL_URL", given)
        assert Service("trial", "http://127.0.0.1:1", 1).address("/api/v1/news") == f"{base}/api/v1/news"


@pytest.mark.parametrize("given", ["127.0.0.1:1", "http://", "http://127.0.0.1:1/rss?key=secret", "http://[::1"])
def test_a_bad_override_is_named_and_not_quoted(server, monkeypatch, given):
    monkeypatch.setenv("NEWSVANE_TRIAL_URL", given)
    with pytest.raises(InputError, match="NEWSVANE_TRIAL_URL must start with") as caught:
        client(server)
    assert "secret" not in str(caught.value)


def test_threads_share_one_pace(server):
    server.route("/", lambda request: "ok")
    with client(server, pace=20) as paced:
        paced.get("/")
        with fetching(paced.get, ["/"] * 6) as replies:
            assert list(replies) == [b"ok"] * 6
    assert server.requests[-1].at - server.requests[0].at > 4 / 20


def test_retry_after_is_waited_out(server):
    server.route("/", lambda request: Reply("", 429, {"Retry-After": "0.3"}) if len(server.requests) == 1 else "ok")
    with client(server) as patient:
        assert patient.get("/") == b"ok"
    assert server.requests[1].at - server.requests[0].at >= 0.3


@pytest.mark.parametrize("wait", ["3600", "Fri, 01 Jan 2100 00:00:00 GMT"])
def test_a_long_retry_after_ends_the_requests(server, wait):
    server.route("/", lambda request: Reply("", 429, {"Retry-After": wait}))
    with client(server) as blocked:
        for message in ("HTTP 429", "not asked: the service asked for a pause"):
            with pytest.raises(FetchError, match=message):
                blocked.get("/")
    assert len(server.requests) == 1


@pytest.mark.parametrize(("status", "options", "requests"), [(403, {}, 8), (404, {}, 30), (403, {"fatal": (403,)}, 1)])
def test_refusals_stop_the_client_and_unknown_items_do_not(server, status, options, requests):
    server.route("/", lambda request: Reply("", status))
    with client(server, **options) as refused:
        for _ in range(30):
            with pytest.raises(FetchError):
                refused.get("/")
    assert len(server.requests) == requests


def test_a_reply_is_limited_by_its_unpacked_size(server):
    server.route("/", lambda request: Reply(gzip.compress(b"x" * 3_000_000), headers={"Content-Encoding": "gzip"}))
    with client(server) as limited, pytest.raises(FetchError, match="over the limit of 1 MB"):
        limited.get("/", limit=1_000_000)


def test_a_hung_connection_times_out(server):
    server.route("/", lambda request: Reply(hang=True))
    with client(server, network=Network(timeout=0.1)) as waiting, pytest.raises(FetchError, match="no answer"):
        waiting.get("/")


def test_a_key_is_neither_redirected_nor_quoted(server):
    server.route("/", lambda request: Reply("", 302, {"Location": f"{server.url}/elsewhere"}))
    with client(server, headers={"X-Key": "secret"}) as keyed, pytest.raises(FetchError, match="HTTP 302"):
        keyed.get("/")
    assert len(server.requests) == 1
    with client(server, headers={"X-Key": "sec\nret"}) as keyed, pytest.raises(FetchError) as caught:
        keyed.get("/")
    assert "sec" not in str(caught.value)


def test_a_bad_pace_is_named(server, monkeypatch):
    monkeypatch.setenv("NEWSVANE_TRIAL_PACE", "fast")
    with pytest.raises(InputError, match="NEWSVANE_TRIAL_PACE"):
        client(server)
