"""Kills `newsvane run` at random moments and checks what a second run makes of the remains."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from itertools import islice

import polars as pl

from newsvane import Project
from newsvane.core.universe import Company
from tests.support.nights import contents, make_project
from tests.support.services import Story, hours_ago, running_services

DEEDS = (
    "wins a $90 million order",
    "recalls its main product",
    "hosts an open day",
    "beats estimates",
    "cuts guidance",
)


def kill_trial(folder, kills, tickers, labeler, seed=0):
    """For each kill: the commits made by then, the second run's exit code, and the tables that end up differing.

    Half of the kills hit a first night and half a later one, on which small files are due to be compacted.
    """
    draw = random.Random(seed)
    companies = [Company(f"ZQ{n}X", f"Zorq{n}vane") for n in range(tickers)]
    with running_services() as services:
        make_project(folder / "first", companies, f'[labelling]\nuse = ["{labeler}"]\n[prices]\nfirst_days = 40')
        if kills > 1:
            _season(shutil.copytree(folder / "first", folder / "later"), services, companies)
        services.add(
            *(
                Story(c.ticker, f"{c.name} {deed}", hours_ago(draw.uniform(1, 20)), draw.choice(("Ledger", "Post")))
                for c in companies
                for deed in draw.choices(DEEDS, k=3)
            )
        )
        nights = {"first": (kills + 1) // 2, "later": kills // 2}
        return [
            outcome
            for night, count in nights.items()
            for outcome in islice(_kills(folder / night, services, draw), count)
        ]


def _kills(start, services, draw):
    calm = shutil.copytree(start, start.with_name(f"{start.name}-calm"))
    seconds, expected = _run(calm, services)[1], contents(Project(calm))
    while True:
        home = shutil.copytree(start, start.with_name("killed"))
        code, took = _run(home, services, kill_after=draw.uniform(0, seconds))
        outcome = {"night": start.name, "commits": len(list(home.glob("store/*/_delta_log/*.json")))}
        if code == -signal.SIGKILL:
            outcome["exit"] = _run(home, services)[0]
            outcome["differing"] = [name for name, rows in contents(Project(home)).items() if rows != expected[name]]
        shutil.rmtree(home)
        if code == -signal.SIGKILL:
            yield outcome
        else:  # the run was over first, so the moment is drawn again
            seconds = took


def _season(home, services, companies):
    project = Project(home)
    old = [
        (c.ticker, *bar)
        for c in companies
        for bar in list(services.series(c.ticker, services.sessions[-20]).items())[:-3]
    ]
    project.import_("prices", pl.DataFrame(old, ["ticker", "date", "close"], orient="row"))
    for n in range(32):
        row = {"ticker": companies[0].ticker, "published": hours_ago(30 + n), "headline": f"{companies[0].name} {n}"}
        project.import_("headlines", pl.DataFrame([row]))


def _run(home, services, kill_after=None):
    """The exit code, and the seconds from the first request, so that no kill is spent on Python's start."""
    asked = len(services.server.requests)
    command = [sys.executable, "-m", "newsvane", "run"]
    with subprocess.Popen(command, cwd=home, env=os.environ | services.environment, stdout=subprocess.DEVNULL) as run:
        while len(services.server.requests) == asked and run.poll() is None:
            time.sleep(0.005)
        began = time.monotonic()
        try:
            run.wait(kill_after)
        except subprocess.TimeoutExpired:
            run.kill()
        return run.wait(), time.monotonic() - began
