from datetime import UTC, datetime

import polars as pl
import pytest

import newsvane
from tests.support.cluster import two_nodes


def test_a_cluster_gives_the_local_result_even_when_a_worker_is_killed(cli, tmp_path):
    at = pl.int_range(110_000)
    verb = (at % 3).replace_strict({0: "wins", 1: "loses", 2: "discusses"})
    pl.select(
        ticker=pl.lit("NRVN"),
        name=pl.lit("Norvane"),
        published=datetime(2020, 1, 1, tzinfo=UTC) + pl.duration(minutes=at * 7),
        headline=pl.format("Norvane {} ${}M contract", verb, at % 101),
    ).write_parquet(tmp_path / "news.parquet")
    with two_nodes() as (address, environment):
        options = ("--ray", address, "--labeler", "python:tests.support.cluster:DiesOnce")
        done = cli("label", "news.parquet", "--out", "out.parquet", *options, env=environment, timeout=240)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "killed").exists()
    assert pl.read_parquet(tmp_path / "out.parquet").equals(newsvane.label(tmp_path / "news.parquet"))


def test_a_capped_labeler_is_refused_before_any_cluster_is_reached(tmp_path):
    (tmp_path / "news.csv").write_text("name,headline\nNorvane,Norvane wins\n")
    with pytest.raises(newsvane.InputError, match="spending cap"):
        newsvane.label_file(tmp_path / "news.csv", tmp_path / "out.csv", labeler="triage", ray="127.0.0.1:9")
