"""The base of every node: health on /diagnostics, the shared schedule, background work and a clean exit."""

import gc
import logging
import os
import signal
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from rclpy.clock import Clock
from rclpy.clock_type import ClockType
from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from biotuch_core.errors import USER_ERROR_STATUS, BioTuchError, report
from biotuch_core.live.network import network_environment
from biotuch_core.live.schedule import Schedule
from biotuch_core.messages import stamp_of
from biotuch_core.records import NS_PER_S
from biotuch_core.ros import topics
from biotuch_core.ros.listener import Listener, Problem
from biotuch_core.ros.roll_call import RollCall
from biotuch_core.ros.topics import Topic, write
from biotuch_core.streams import Meter, Stopwatch

SIMULATOR_HINT = "To try BioTUCH without hardware: biotuch capture sensor:=sim camera:=sim"
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


@dataclass(frozen=True)
class NodeTuning:
    longest_exit_s: int = 10
    """A node that takes longer than this to close is killed."""
    poll_s: float = 0.1
    """The longest that a wait goes without looking at `stopping`."""
    settle_ns: int = 1_200_000_000
    """For this long after the schedule's start, a node's own problem is not reported."""


TUNING = NodeTuning()


class BioTuchNode(Node):  # type: ignore[misc]
    """A node of our graph. Subclasses set up in `__init__`, and may override `problem`, `figures` and `close`."""

    def __init__(self, name: str, output: str = "") -> None:
        """`output` names what the node puts out, in the plural; it counts that on `meter`."""
        super().__init__(name)
        self.uses_sim_time = bool(self.get_parameter("use_sim_time").value)
        self._steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._sim_time = Stopwatch()
        self.meter = Meter(output)
        self.stopping = threading.Event()
        """Set to end the node."""
        self.schedule: Schedule | None = None
        self.file_length_s = 0.0
        """The length of the file that this node plays, if it plays one. The schedule is made to fit it."""
        self._listeners: dict[Listener, bool] = {}
        self._workers: list[threading.Thread] = []
        self._failure: BaseException | None = None
        self._said = ""
        self._diagnostics = self.publisher(topics.DIAGNOSTICS)
        self.roll_call = RollCall(self)
        self._schedule = self.publisher(topics.SCHEDULE)
        self.create_subscription(topics.SCHEDULE.message_class, topics.SCHEDULE.name, self._hear, topics.SCHEDULE.qos)

    def problem(self) -> str:
        """What is wrong now, besides the topics that it listens to; empty if nothing is. Asked once a second."""
        return ""

    def figures(self) -> dict[str, str]:
        """More values for /diagnostics."""
        return {}

    def close(self) -> None:
        """Called on every way out, after the workers have ended and while publishing still works."""

    def now_ns(self) -> int:
        """The time that stamps are on: the host's, or in a replay the bag's."""
        return self.graph_time_ns(int(self.get_clock().now().nanoseconds))

    def graph_time_ns(self, host_ns: int) -> int:
        return self.schedule.time_at(host_ns) if self.schedule else host_ns

    def latency_ns(self, sent_ns: int, stamp_ns: int) -> int:
        """In host time, from a message's stamp until it was sent."""
        return int((self.graph_time_ns(sent_ns) - stamp_ns) / self.rate)

    @property
    def rate(self) -> float:
        """How many times as fast as the host's the graph's time runs."""
        return self.schedule.rate if self.schedule else 1.0

    def patience_ns(self) -> int:
        """A steady clock for time-outs. It slows down with a slow replay, and never runs fast.

        With `use_sim_time` it is the time that /clock has run forwards, so a pause is not a silence.
        """
        if self.uses_sim_time:
            return self._sim_time.elapsed_ns(self.get_clock().now().nanoseconds)
        return round(time.monotonic_ns() * min(self.rate, 1))

    def every(self, period_s: float, callback: Callable[[], None], autostart: bool = True) -> Any:
        """A timer that runs whether or not /clock does."""
        return self.create_timer(period_s, callback, clock=self._steady_clock, autostart=autostart)

    def create_publisher(self, *arguments: Any, **options: Any) -> Any:
        """Without rclpy's handlers of QoS events, which slow every wait. Our listeners report mismatches."""
        options.setdefault("event_callbacks", PublisherEventCallbacks(use_default_callbacks=False))
        return super().create_publisher(*arguments, **options)

    def create_subscription(self, *arguments: Any, **options: Any) -> Any:
        """Likewise."""
        options.setdefault("event_callbacks", SubscriptionEventCallbacks(use_default_callbacks=False))
        return super().create_subscription(*arguments, **options)

    def publisher(self, topic: Topic) -> Any:
        return self.create_publisher(topic.message_class, topic.name, topic.qos)

    def listen(
        self, topic: Topic, callback: Callable[[Any], None], *, steady: bool = True, newest_only: bool = False
    ) -> Listener:
        """Subscribe. A `steady` topic is reported when it is silent, mismatched or on another clock."""
        listener = Listener(self, topic, callback, newest_only)
        self._listeners[listener] = steady
        return listener

    def stop_listening(self, listener: Listener) -> None:
        del self._listeners[listener]
        listener.close()

    def own_statuses(self, diagnostics: Any) -> dict[str, Any]:
        """The statuses in a message of /diagnostics that are this graph's, by the name of their node."""
        statuses = {}
        for status in diagnostics.status:
            namespace, _, node = status.name.rpartition("/")
            if namespace == self.get_namespace().rstrip("/"):
                statuses[node] = status
        return statuses

    def work(self, job: Callable[[], None]) -> None:
        """Run `job` in a thread once the node spins. It must heed `stopping`. If it raises, the node ends."""

        def guarded() -> None:
            try:
                job()
            except BaseException as error:
                self._failure = error
                self.stopping.set()

        self._workers.append(threading.Thread(target=guarded))

    def sleep_until(self, stamp_ns: int) -> bool:
        """Blocks a worker until that time on the graph's clock. Returns False if the node is stopping."""
        while (left_s := (stamp_ns - self.now_ns()) / NS_PER_S / self.rate) > 0:
            if self.stopping.wait(min(left_s, TUNING.poll_s)):
                break
        return not self.stopping.is_set()

    def wait_for_schedule(self) -> Schedule | None:
        """Blocks a worker until there is a schedule; None if the node is stopping. A node alone makes its own."""
        while self.schedule is None and not self.stopping.wait(TUNING.poll_s / 2):
            if not self.roll_call.expects_session:
                self.adopt(Schedule(self.now_ns(), round(self.file_length_s * NS_PER_S)))
        return None if self.stopping.is_set() else self.schedule

    def adopt(self, schedule: Schedule) -> None:
        """Takes a schedule, unless it has one. Every node repeats it, so that it outlives whichever one is killed."""
        if self.schedule is None:
            self.schedule = schedule
            message = topics.SCHEDULE.message_class(
                header=write.header(schedule.start_ns),
                period_s=schedule.period_ns / NS_PER_S,
                loop=schedule.loop,
                rate=schedule.rate,
                host_start_ns=schedule.host_start_ns or 0,
            )
            self._schedule.publish(message)

    def spin(self) -> None:
        """Run until `stopping` is set."""
        executor = SingleThreadedExecutor()
        executor.add_node(self)
        # On the whole second, so that the counts of different nodes can be compared.
        self._report_timer = self.every(1.001 - time.time() % 1, self._diagnose)
        self.roll_call.begin(self.file_length_s)
        for listener in self._listeners:
            listener.expect_nothing_yet()
        try:
            for worker in self._workers:
                worker.start()
            while not self.stopping.is_set():
                executor.spin_once(TUNING.poll_s)
        finally:
            self.stopping.set()
            signal.alarm(TUNING.longest_exit_s)  # a stuck driver must not outlive the graph
            for worker in filter(threading.Thread.is_alive, self._workers):
                worker.join()
            self.close()
            executor.shutdown()  # left to the garbage collector, it can print a traceback at exit
        if self._failure:
            raise self._failure

    def _hear(self, message: Any) -> None:
        period_ns = round(message.period_s * NS_PER_S)
        host_start_ns = message.host_start_ns or None
        self.adopt(Schedule(stamp_of(message), period_ns, message.loop, message.rate or 1.0, host_start_ns))

    def _problems(self) -> list[Problem]:
        """What is wrong now. Silence is no problem while the graph is starting, or after its files have ended."""
        now_ns = self.now_ns()
        if self.schedule is None:
            idle = settling = self.roll_call.expects_session
        else:
            idle = now_ns < self.schedule.start_ns or self.schedule.has_ended(now_ns)
            settling = idle or now_ns < self.schedule.start_ns + TUNING.settle_ns
        for listener in self._listeners:
            listener.match_publishers()
            if idle:
                listener.expect_nothing_yet()
        found = [listener.problem() for listener, steady in self._listeners.items() if steady]
        return [problem for problem in (*found, Problem("" if settling else self.problem())) if problem.text]

    def _diagnose(self) -> None:
        if self._report_timer.timer_period_ns != NS_PER_S:
            self._report_timer.timer_period_ns = NS_PER_S
            self._report_timer.reset()
        problems = self._problems()
        message = "; ".join(problem.text for problem in problems)
        if message != self._said:
            if message:
                self.get_logger().warning(message)
            else:
                self.get_logger().info("working again")
            self._said = message
        figures = (self.meter.read() if self.meter.what else {}) | self.figures()
        if refused := sum(listener.refused for listener in self._listeners):
            figures["refused_messages"] = str(refused)
        if waits_for := [problem.silent_node for problem in problems if problem.silent_node]:
            figures["waits_for"] = ",".join(waits_for)
            figures["own_problem"] = "; ".join(problem.text for problem in problems if not problem.silent_node)
        status = DiagnosticStatus(
            level=DiagnosticStatus.WARN if message else DiagnosticStatus.OK,
            name=self.get_fully_qualified_name(),
            message=message or "ok",
            hardware_id="biotuch",
            values=[KeyValue(key=key, value=value) for key, value in figures.items()],
        )
        self._diagnostics.publish(topics.DIAGNOSTICS.message_class(header=write.header(self.now_ns()), status=[status]))


def run_node(make_node: Callable[[], BioTuchNode]) -> int:
    """The whole life of a node's process; returns its exit status."""
    logging.basicConfig(format="biotuch: %(message)s")
    try:
        os.environ.update(network_environment(os.environ))
        # rclpy's own handlers would shut the context down under a node that is still closing.
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        node = make_node()
        for number in _STOP_SIGNALS:
            signal.signal(number, lambda *_: threading.Thread(target=node.stopping.set).start())
        gc.freeze()  # A full collection of all that has been loaded would hold up several frames.
        node.spin()
        node.destroy_node()
    except BioTuchError as error:
        report(error)
        return USER_ERROR_STATUS
    except KeyboardInterrupt:
        pass
    finally:
        rclpy.try_shutdown()
    return 0
