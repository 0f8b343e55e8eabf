"""Starting the real graph, and listening to it from outside."""

import contextlib
import itertools
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from pathlib import Path

import rclpy
from biotuch_core.ros import topics
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

START_S = 120
"""Generous: a first start compiles kernels, and test machines are busy."""
SMALL_SIMULATION = ("sensor:=sim", "camera:=sim", "image_width:=320", "image_height:=240", "image_rate_hz:=10")
_numbers = itertools.count()


def new_namespace():
    return f"test_{os.getpid()}_{next(_numbers)}"


def wait_for(condition, what, timeout_s=30):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what() if callable(what) else what}"
        time.sleep(0.02)
    return result


class Probe:
    """A node in the graph's namespace. `heard[topic]` lists (time of arrival in ns, message)."""

    def __init__(self, namespace, listen_to=(topics.CONTACT, topics.REFINED, topics.TOUCH)):
        self.heard = defaultdict(list)
        self._context = rclpy.Context()
        rclpy.init(context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node("probe", namespace=namespace, context=self._context)
        for topic in (*listen_to, topics.DIAGNOSTICS, topics.SCHEDULE):
            self.node.create_subscription(topic.message_class, topic.name, self._keeper(topic), topic.qos)
        self._done = False
        self._thread = threading.Thread(target=self._spin)
        self._thread.start()

    def messages(self, topic):
        return [message for _, message in self.heard[topic]]

    def publisher(self, topic, qos=None):
        return self.node.create_publisher(topic.message_class, topic.name, qos or topic.qos)

    def health(self):
        """Each node's latest diagnostic status, by its name."""
        prefix = f"{self.node.get_namespace()}/"
        statuses = (status for message in self.messages(topics.DIAGNOSTICS) for status in message.status)
        return {status.name.removeprefix(prefix): status for status in statuses if status.name.startswith(prefix)}

    def figures(self, node):
        return {pair.key: pair.value for pair in self.health()[node].values}

    def wait_until_said(self, node, words):
        def said():
            return self.health()[node].message if node in self.health() else ""

        wait_for(lambda: words in said(), lambda: f"{node} to say '{words}', not '{said()}'")

    def wait_for_new(self, topic, condition=lambda _: True, count=1):
        """The first `count` messages from now on that meet the condition."""
        before = len(self.heard[topic])

        def found():
            return [message for _, message in self.heard[topic][before:] if condition(message)]

        wait_for(lambda: len(found()) >= count, f"{count} more of the right messages on {topic.name}")
        return found()[:count]

    def wait_until_started(self):
        wait_for(lambda: self.heard[topics.SCHEDULE], "every node to be ready", START_S)

    def call(self, service_class, name, /, **fields):
        client = self.node.create_client(service_class, name)
        assert client.wait_for_service(30), f"{name} is not there"
        future = client.call_async(service_class.Request(**fields))
        wait_for(future.done, name)
        return future.result()

    def _keeper(self, topic):
        return lambda message: self.heard[topic].append((time.time_ns(), message))

    def _spin(self):
        executor = SingleThreadedExecutor(context=self._context)
        executor.add_node(self.node)
        while not self._done:
            executor.spin_once(0.05)
        executor.shutdown()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._done = True
        self._thread.join()
        self.node.destroy_node()
        rclpy.shutdown(context=self._context)


class Capture:
    """`biotuch capture` or `replay` in a namespace of its own, with no window or server unless one is asked for."""

    def __init__(self, *arguments, replay=None):
        command = ["replay", replay] if replay else ["capture"]
        self.namespace = new_namespace()
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name) / "output"
        quiet = [f"namespace:={self.namespace}", "rviz:=false", "viewer:=false"]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "biotuch", *command, *quiet, *arguments], stdout=log, stderr=log
            )

    @property
    def output(self):
        return self._log.read_text()

    def nodes(self):
        """The process id of each node in this namespace, whoever its parent is by now."""
        found = {}
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                words = (process / "cmdline").read_bytes().decode(errors="replace").split("\0")
                if f"__ns:=/{self.namespace}" in words:
                    found |= {word.removeprefix("__node:="): int(process.name) for word in words if "__node:=" in word}
        return found

    def kill(self, node):
        """With SIGKILL. Returns when its successor has started."""
        pid = self.nodes()[node]
        os.kill(pid, signal.SIGKILL)
        wait_for(lambda: self.nodes().get(node, pid) != pid, f"{node} to be restarted")

    @contextlib.contextmanager
    def frozen(self, node):
        pid = self.nodes()[node]
        os.kill(pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(pid, signal.SIGCONT)

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        return self.process.wait(30)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.interrupt()
        print(self.output, file=sys.stderr)  # pytest shows it if the test failed
        self._folder.cleanup()


class SharedGraph:
    """One capture for several tests, in any order. If a test ends it, the next test gets a new one."""

    def __init__(self, *arguments, **probe_options):
        self._arguments, self._probe_options = arguments, probe_options
        self._stack = contextlib.ExitStack()
        self._capture = self._probe = None

    def running(self):
        """The capture and its probe, once every node is ready."""
        if self._capture is None or self._capture.process.poll() is not None:
            self._stack.close()
            self._capture = self._stack.enter_context(Capture(*self._arguments))
            self._probe = self._stack.enter_context(Probe(self._capture.namespace, **self._probe_options))
        self._probe.wait_until_started()
        return self._capture, self._probe

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stack.close()
