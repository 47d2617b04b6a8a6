"""Timing and memory measurement shared by the benchmarks."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SHARED = Path(__file__).parents[2] / "shared"
Condition = Callable[[], bool]


@dataclass(frozen=True)
class Usage:
    seconds: float
    peak_mb: float
    cpu_seconds: float


def timed(function: Callable[[], object]) -> float:
    """Wall-clock seconds of one call."""
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def run_command(
    *arguments: object, cwd: Path | None = None, env: dict[str, str] | None = None, kill_when: Condition | None = None
) -> Usage:
    """Run the newsvane command as a whole process, which must succeed or else be killed as asked."""
    return run_python("-m", "newsvane", *arguments, cwd=cwd, env=env, kill_when=kill_when)


def run_python(
    *arguments: object, cwd: Path | None = None, env: dict[str, str] | None = None, kill_when: Condition | None = None
) -> Usage:
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        command = [sys.executable, *map(str, arguments)]
        environment = os.environ | (env or {})
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, cwd=cwd, env=environment
        )
        while not (ended := os.wait4(process.pid, os.WNOHANG if kill_when else 0))[0]:
            if kill_when and kill_when():
                os.kill(process.pid, signal.SIGKILL)
            time.sleep(0.05)
        seconds = time.perf_counter() - start
        _, status, usage = ended
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != (-signal.SIGKILL if kill_when else 0):
            output.seek(0)
            raise RuntimeError(f"{' '.join(command)} exited {process.returncode}:\n{output.read().decode()[-3000:]}")
    return Usage(seconds, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime)


def main(run: Callable[[Path], dict[str, Any]]) -> None:
    """Print one benchmark's figures as JSON."""
    print(json.dumps(run(SHARED), indent=2, default=str))
