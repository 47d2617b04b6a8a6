"""A two-node Ray cluster that stays on loopback."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

ROOT = Path(__file__).parents[2]


@contextmanager
def two_nodes():
    """Yield the cluster's address, the environment for its clients, and the second node's process."""
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as home, socket.socket() as probe:
        # Without this file Ray asks cloud metadata services where it is, even with usage statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        environment = os.environ | {
            "HOME": home,
            "PYTHONPATH": str(ROOT),
            "RAY_TMPDIR": home,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # makes Ray use and listen on loopback only
        }
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        address, nodes = f"127.0.0.1:{port}", []
        head = ("--head", f"--port={port}", "--include-dashboard=false", "--disable-usage-stats", "--no-monitor")
        try:
            for role in (head, (f"--address={address}",)):
                nodes.append(_start(role, environment, Path(home, f"node{len(nodes)}.log")))
            yield address, environment, nodes[1]
        finally:
            for node in nodes:
                kill(node)


def kill(node):
    with suppress(ProcessLookupError):
        os.killpg(node.pid, signal.SIGKILL)
    node.wait()


def _start(role, environment, log):
    command = [sys.executable, "-m", "ray.scripts.scripts", "start", "--block", "--node-ip-address=127.0.0.1"]
    command += ["--num-cpus=1", "--num-gpus=0", f"--object-store-memory={200 << 20}", *role]
    with log.open("w") as output:
        node = subprocess.Popen(
            command, env=environment | {"PYTHONUNBUFFERED": "1"}, stdout=output, stderr=output, start_new_session=True
        )
    for _ in range(600):
        if "Ray runtime started" in log.read_text():
            return node
        if node.poll() is not None:
            break
        time.sleep(0.2)
    kill(node)
    raise RuntimeError(log.read_text())


class DiesOnce:
    """The built-in labeler, but the first worker to call it is killed."""

    def __init__(self):
        from newsvane.labelers.catalog import make_labeler

        self._labeler = make_labeler("impact")
        self.info = self._labeler.info

    def label(self, pairs):
        with suppress(FileExistsError):
            Path("killed").touch(exist_ok=False)
            os.kill(os.getpid(), signal.SIGKILL)
        return self._labeler.label(pairs)
