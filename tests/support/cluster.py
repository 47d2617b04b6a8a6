"""A two-node Ray cluster that stays on loopback."""

import os
import secrets
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

ROOT = Path(__file__).parents[2]


_START = """
import sys
from ray.cluster_utils import Cluster
cluster, node = Cluster(), dict(node_ip_address="127.0.0.1", num_cpus=1, num_gpus=0, object_store_memory=200 << 20)
cluster.add_node(include_dashboard=False, no_monitor=True, **node)
cluster.add_node(**node)
print("address", cluster.address, flush=True)
sys.stdin.read()
cluster.shutdown()
"""


@contextmanager
def two_nodes():
    """Yield the cluster's address and the environment for its clients."""
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as home:
        # Without this file Ray asks cloud metadata services where it is, even with usage statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        environment = os.environ | {
            "HOME": home,
            "PYTHONPATH": str(ROOT),
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_TMPDIR": home,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # makes Ray take loopback as its address
        }
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([sys.executable, "-c", _START], env=environment, **pipes) as cluster:
            address = next(line.split()[1] for line in cluster.stdout if line.startswith("address "))
            assert address.startswith("127.0.0.1:")
            yield address, environment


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
