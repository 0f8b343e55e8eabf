"""How the graph's processes are run, by `biotuch capture` and by `ros2 launch` alike."""

import signal
import time
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from biotuch_core.errors import USER_ERROR_STATUS, BioTuchError, log
from biotuch_core.live.network import network_environment

from biotuch.live.graph import NodeSpec
from biotuch.live.rviz import CONFIG


@dataclass(frozen=True)
class RestartTuning:
    short_life_s: float = 20.0
    """A node that fails within this of its start has crashed."""
    most_crashes: int = 3
    """After this many crashes running, it is not started again."""


TUNING = RestartTuning()


def node_environment(config: Path, inherited: Mapping[str, str], network: str) -> dict[str, str]:
    """What to add to the environment, given the installed config folder.

    The user's own values stand, but for who can find the graph: sourcing Jazzy sets that to the whole subnet.
    """
    wanted = {
        "FASTRTPS_DEFAULT_PROFILES_FILE": str(config / "fastdds.xml"),
        # Without these, every image is a fresh mmap, and costs four times as much to pass on.
        "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
        "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
        # The nodes are the parallelism. Thread pools on small arrays only take cores from them.
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
        "OPENCV_FOR_THREADS_NUM": "1",
        "OPENCV_LOG_LEVEL": "ERROR",
        "RCUTILS_CONSOLE_OUTPUT_FORMAT": "[{name}] {message}",
        "PYTHONUNBUFFERED": "1",
    }
    missing = {name: value for name, value in wanted.items() if name not in inherited}
    return missing | network_environment(inherited, network)


def node_arguments(node: NodeSpec, config: Path) -> list[str]:
    return [argument.replace(CONFIG, str(config)) for argument in node.arguments]


class Outcome(Enum):
    """What follows a node's exit."""

    RESTART = auto()
    GO_ON_WITHOUT = auto()
    END_GRAPH = auto()


class Lives:
    """One node's starts and exits."""

    def __init__(self, node: NodeSpec) -> None:
        self.node = node
        self._started_s = time.monotonic()
        self._is_first = True
        self._crashes = 0

    def after_exit(self, status: int) -> Outcome:
        """The graph ends when the session has finished, or a node has refused its input or keeps crashing.

        Only a view's first life can end it, which is how a bad `viewer_host` does. Being killed is no crash.
        """
        node, is_first, life_s = self.node, self._is_first, time.monotonic() - self._started_s
        self._started_s, self._is_first = time.monotonic(), False
        if not node.restarts:
            return Outcome.GO_ON_WITHOUT
        has_refused = status == USER_ERROR_STATUS and (node.is_needed or is_first)
        if has_refused or (node.name == "session" and status == 0):
            return Outcome.END_GRAPH
        has_failed = status > 0 or -status in (signal.SIGSEGV, signal.SIGABRT, signal.SIGILL)
        self._crashes = self._crashes + 1 if has_failed and life_s < TUNING.short_life_s else 0
        if self._crashes < TUNING.most_crashes:
            how = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
            log.warning("the %s node %s: starting it again", node.name, how)
            return Outcome.RESTART
        failure = f"the {node.name} node failed {self._crashes} times running: its error is above"
        if node.is_needed:
            raise BioTuchError(failure)
        log.warning("%s. The graph and any recording go on without it", failure)
        return Outcome.GO_ON_WITHOUT
