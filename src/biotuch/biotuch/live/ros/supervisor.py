"""Runs the graph as child processes: restarts what dies, and leaves nothing behind, even if it is killed itself."""

import ctypes
import json
import os
import signal
import subprocess
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from biotuch_core.errors import BioTuchError

from biotuch.live.graph import Graph, NodeSpec
from biotuch.live.processes import Lives, Outcome, node_arguments, node_environment

_PR_SET_PDEATHSIG = 1
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@dataclass(frozen=True)
class SupervisorTuning:
    poll_s: float = 0.05
    grace_s: float = 12.0
    """How long nodes get to end before they are killed. Each gives itself ten seconds."""


TUNING = SupervisorTuning()


@dataclass
class _Child:
    lives: Lives
    process: "subprocess.Popen[bytes]"


class Supervisor:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        config = _prefix("biotuch") / "share/biotuch/config"
        self._environment = os.environ | node_environment(config, os.environ, graph.network)
        self._commands = {node.name: _command(node, graph.namespace, config) for node in graph.nodes}
        self._children: dict[str, _Child] = {}
        self._stopping = False

    def run(self) -> int:
        """Until the graph ends or a signal stops it; returns the exit status."""
        handlers = {number: signal.signal(number, self._stop) for number in _STOP_SIGNALS}
        try:
            for node in self._graph.nodes:
                self._start(Lives(node))
            while not self._stopping:
                for child in list(self._children.values()):
                    if (status := child.process.poll()) is not None:
                        del self._children[child.lives.node.name]
                        outcome = child.lives.after_exit(status)
                        if outcome is Outcome.END_GRAPH:
                            return status
                        if outcome is Outcome.RESTART:
                            self._start(child.lives)
                time.sleep(TUNING.poll_s)
            return 0
        finally:
            self._end_children()
            for number, handler in handlers.items():
                signal.signal(number, handler)

    def _stop(self, *_: object) -> None:
        self._stopping = True

    def _start(self, lives: Lives) -> None:
        """In a session of its own, so that Ctrl-C reaches only the supervisor."""
        process = subprocess.Popen(
            self._commands[lives.node.name],
            env=self._environment,
            stdin=subprocess.DEVNULL,
            start_new_session=True,
            preexec_fn=partial(_die_with, os.getpid(), ctypes.CDLL(None)),
        )
        self._children[lives.node.name] = _Child(lives, process)

    def _end_children(self) -> None:
        for child in self._children.values():
            child.process.terminate()
        deadline = time.monotonic() + TUNING.grace_s
        for child in self._children.values():
            try:
                child.process.wait(max(0, deadline - time.monotonic()))
            except subprocess.TimeoutExpired:
                child.process.kill()
                child.process.wait()


def _die_with(parent: int, libc: ctypes.CDLL) -> None:
    """Runs in the child. SIGTERM, so that the MFIA still switches off and the recorder still closes its bag."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    libc.prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
    if os.getppid() != parent:
        os._exit(0)


def _prefix(package: str) -> Path:
    try:
        from ament_index_python.packages import get_package_prefix

        return Path(get_package_prefix(package))
    except (ImportError, KeyError, OSError):
        raise BioTuchError(
            f"the live graph needs ROS 2 with the package {package}: use ./run from a checkout, "
            "or source a Jazzy workspace in which it is built"
        ) from None


def _command(node: NodeSpec, namespace: str, config: Path) -> list[str]:
    command = [str(_prefix(node.package) / "lib" / node.package / node.executable), *node_arguments(node, config)]
    command += ["--ros-args", "-r", f"__ns:={namespace}", "-r", f"__node:={node.name}"]
    for name, value in node.parameters.items():
        command += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]  # quoted, so that text stays text
    return command
