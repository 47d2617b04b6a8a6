"""A first night of 850 tickers and 5,000 articles at the default pace. It spends most of its time waiting."""

import tempfile
from pathlib import Path
from typing import Any

from benchmarks import harness
from benchmarks.nightly import Newsroom
from newsvane import Project
from tests.support.services import running_services


def run(shared: Path) -> dict[str, Any]:
    newsroom = Newsroom(shared)
    with tempfile.TemporaryDirectory() as scratch, running_services() as services:
        project = Project.init(folder=scratch, universe=newsroom.universe)
        newsroom.serve_tonight(services)
        usage = harness.run_command("run", cwd=project.folder, env=services.environment | {"NEWSVANE_PACE": ""})
        return {
            "seconds": usage.seconds,
            "news_requests": len(services.asked("/rss/search")),
            "price_requests": len(services.asked("/v8")),
            "articles": project.status().rows["articles"],
        }


if __name__ == "__main__":
    harness.main(run)
