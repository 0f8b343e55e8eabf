"""Both ends of the service by which the operator switches the MFIA's output."""

import os
import time
from dataclasses import dataclass
from typing import Any

import rclpy
from biotuch_core.errors import BioTuchError
from biotuch_core.frame_names import DEFAULT_NAMESPACE
from biotuch_core.live.network import network_environment
from biotuch_core.ros.node import BioTuchNode
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import SetBool

from biotuch_sensor.mfia.mfia_driver import Mfia

SERVICE = "set_mfia_output"


@dataclass(frozen=True)
class SwitchTuning:
    discovery_s: float = 10.0
    """How long the command looks for the sensor's service."""
    switching_s: float = 15.0
    """How long the service waits for the driver to act on a request."""
    poll_s: float = 0.02
    """Between looks at whether the driver has acted."""


TUNING = SwitchTuning()


def describe_wait(mfia: Mfia, namespace: str) -> str:
    """Why no samples come, and whether the output will come on without being asked for again."""
    state = f"waiting for {mfia.waiting_for}"
    if mfia.held_because:
        return f"{state}. It does not come back on by itself: check the straps, then run '{_command('on', namespace)}'"
    if mfia.is_due_to_come_on:
        return (
            f"{state}. The capture has already asked for the output, so it WILL COME ON as soon as the MFIA answers: "
            f"to prevent that, run '{_command('off', namespace)}'"
        )
    return state


def _command(state: str, namespace: str) -> str:
    name = namespace.strip("/")
    return f"biotuch mfia {state}" if name == DEFAULT_NAMESPACE else f"biotuch mfia {state} namespace:={name or '/'}"


def serve_switch(node: BioTuchNode, mfia: Mfia, tuning: SwitchTuning = TUNING) -> None:
    """Offers the service. Its answer comes when the output has been read back."""

    def switch(request: Any, response: Any) -> Any:
        done = mfia.ask(request.data)
        deadline = time.monotonic() + tuning.switching_s
        while not done.done() and time.monotonic() < deadline and not node.stopping.is_set():
            time.sleep(tuning.poll_s)
        is_dropped = request.data and done.cancel()  # only a request that the driver has not taken can be cancelled
        is_answered = done.done() and not is_dropped
        response.success = is_answered and done.result()
        if response.success:
            response.message = f"the MFIA's output is {'on' if request.data else 'off'}"
            node.get_logger().info(f"{response.message}, as the operator asked")
        elif is_answered or (is_dropped and mfia.is_due_to_come_on):
            response.message = describe_wait(mfia, node.get_namespace())
        elif is_dropped:
            response.message = "the MFIA does not answer, so the request was dropped: check the link, and ask again"
        else:
            response.message = "the MFIA is slow to answer, and may yet switch: watch its blue LED"
        return response

    node.create_service(SetBool, SERVICE, switch)


def call_switch(namespace: str, on: bool, network: str = "") -> str:
    """Returns the sensor's answer, or raises it if the output was not switched.

    It looks for the graph as the graph's own nodes look for each other, so by default on this machine alone.
    """
    os.environ.update(network_environment(os.environ, network))
    try:
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        node = rclpy.create_node(f"mfia_switch_{os.getpid()}", namespace=namespace)
    except RuntimeError as error:
        reason = str(error).partition(", at ")[0]
        raise BioTuchError(f"a node cannot start ({reason}): check ROS_DOMAIN_ID and RMW_IMPLEMENTATION") from None
    try:
        client = node.create_client(SetBool, SERVICE)
        if not client.wait_for_service(TUNING.discovery_s):
            raise BioTuchError(
                f"no capture with sensor:=mfia runs in {namespace}: start one, or match its namespace:=, "
                "network:= and ROS_DOMAIN_ID. Without one, switch the output in LabOne"
            )
        future = client.call_async(SetBool.Request(data=on))
        rclpy.spin_until_future_complete(node, future, timeout_sec=TUNING.discovery_s + TUNING.switching_s)
        answer = future.result()
    finally:
        node.destroy_node()
        rclpy.shutdown()
    if answer is None:
        raise BioTuchError("the sensor's node did not answer, and may yet switch the output: watch the blue LED")
    if not answer.success:
        raise BioTuchError(answer.message)
    return str(answer.message)
