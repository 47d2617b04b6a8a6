import math
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx

from newsvane.evidence.cells import DIMENSIONS, grid
from newsvane.evidence.slices import grade_cells, with_yardsticks
from tests.support.markets import planted, simulated_signal


@pytest.fixture(scope="module")
def signal():
    return simulated_signal(days=200, tickers=48, stories_per_day=2)


@pytest.fixture(scope="module")
def other(signal):
    noise = np.random.default_rng(0).choice([1, 1, 1, 0, -1], signal.rows.height)
    return replace(signal, rows=signal.rows.with_columns(pl.col("value") * noise))


def graded(signal, other=None):
    return grade_cells(signal, "tradable", grid(signal, "tradable", other), np.random.default_rng(0))


def named(cells):
    return {getattr(cell, "cell", None) or cell.name: cell for cell in cells}


def test_the_grid_has_thirteen_dimensions_and_noise_passes_nowhere(signal, other):
    result = graded(signal, other)
    assert {cell.cell.split("=")[0] for cell in result.cells} == set(DIMENSIONS) and len(DIMENSIONS) == 13
    assert 60 <= len(result.cells) <= 75
    assert not result.passed


def test_cells_use_nothing_from_the_future(signal, other):
    line = int(np.median(signal.panel("tradable").day))
    tables = {name: table.copy() for name, table in signal.market.tables.items()}
    for table in tables.values():
        table[line:] = np.random.default_rng(0).random(table[line:].shape)
    past = replace(signal.where(pl.col("tradable_line") <= line), market=replace(signal.market, tables=tables))
    size, whole = len(past.panel("tradable").day), named(grid(signal, "tradable", other))
    for cell in grid(past, "tradable", other):
        assert (cell.if_positive == whole[cell.name].if_positive[:size]).all(), cell.name


def test_t_is_the_stated_formula(signal):
    cell, sample = named(grid(signal, "tradable"))["momentum=high"], signal.sample("tradable", "excess")
    rows = pd.DataFrame({"day": sample.day, "side": np.sign(sample.signal), "r": sample.outcome})[cell.if_positive]
    rows = rows[rows.side != 0]
    u = (rows.side * (rows.r - rows.r.mean()) / rows.groupby("side").r.transform("size")).groupby(rows.day).sum()
    result = named(graded(signal).cells)["momentum=high"]
    assert (result.t, result.spread.estimate) == approx((u.sum() / math.sqrt((u**2).sum()), u.sum()))


def test_an_effect_in_one_sector_passes_there(signal):
    energy = named(grid(signal, "tradable"))["sector=Energy"].if_positive
    market = planted(signal, 0.012, energy)
    result = with_yardsticks(graded(market), market, grid(market, "tradable"), np.random.default_rng(0))
    assert [cell.cell for cell in result.passed if cell.cell.startswith("sector")] == ["sector=Energy"]
    assert named(result.cells)["sector=Energy"].raw_spread > result.yardsticks[0].median > 0


def test_a_cell_carried_by_one_ticker_fails(signal):
    column = signal.market.securities.filter(sector="Energy")["column"][0]
    result = graded(planted(signal, 0.2, signal.panel("tradable").column == column))
    ticker = signal.market.securities["ticker"][column]
    assert named(result.cells)["sector=Energy"].reason == f"does not survive losing {ticker}"
    assert not result.passed


def test_drift_alone_passes_no_cell():
    result = graded(simulated_signal(days=250, drift=0.006))
    assert not result.passed
    assert any("ticker drift" in cell.reason for cell in result.cells)


def test_a_one_signed_cell_is_measured_against_all_other_rows(signal, other):
    cell, sample = (
        named(grid(signal, "tradable", other))["agreement=both-negative"],
        signal.sample("tradable", "excess"),
    )
    inside = cell.if_negative & (sample.signal < 0)
    result = named(graded(planted(signal, 0.02, inside), other).cells)["agreement=both-negative"]
    expected = sample.outcome[~inside].mean() - sample.outcome[inside].mean() + 0.01
    assert result.one_signed and result.passes and result.spread.estimate == approx(expected)


def test_small_cells_cannot_pass():
    result = graded(planted(simulated_signal(days=12, tickers=8), 0.3))
    assert result.cells and all(cell.too_small for cell in result.cells if min(cell.positive, cell.negative) < 20)
    assert not any(cell.passes for cell in result.cells if cell.too_small)
