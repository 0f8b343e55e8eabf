"""Proof that DDS carries a message between two nodes of this machine."""

import os
import time
from contextlib import ExitStack
from typing import Any

import rclpy
from biotuch_core.errors import BioTuchError
from biotuch_core.live.network import RANGE, network_environment
from biotuch_core.ros.topics import NOTE
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import get_rmw_implementation_identifier

_PATIENCE_S = 8.0


def round_trip(network: str) -> str:
    """What it ran on, with the graph's setting of that name."""
    os.environ.update(network_environment(os.environ, network))
    with ExitStack() as stack:
        try:
            talker, listener = (_node(name, stack) for name in ("talker", "listener"))
        except RuntimeError as error:
            reason = str(error).partition(", at ")[0]
            raise BioTuchError(f"a node cannot start ({reason}): check ROS_DOMAIN_ID and RMW_IMPLEMENTATION") from None
        heard: list[Any] = []
        publisher = talker.create_publisher(NOTE.message_class, NOTE.name, NOTE.qos)
        listener.create_subscription(NOTE.message_class, NOTE.name, heard.append, NOTE.qos)
        executor, deadline = SingleThreadedExecutor(context=listener.context), time.monotonic() + _PATIENCE_S
        executor.add_node(listener)
        while not heard:
            if time.monotonic() > deadline:
                raise BioTuchError("two nodes cannot hear each other: let UDP through on the loopback interface")
            publisher.publish(NOTE.message_class())
            executor.spin_once(0.05)
        reach = os.environ.get(RANGE, "SUBNET")
        return f"{get_rmw_implementation_identifier()} works, in domain {talker.context.get_domain_id()}, range {reach}"


def _node(name: str, stack: ExitStack) -> Any:
    """In a context of its own, so that it has to discover the other."""
    context = rclpy.Context()
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    stack.callback(rclpy.shutdown, context=context)
    node = rclpy.create_node(name, namespace=f"biotuch_doctor_{os.getpid()}", context=context)
    stack.callback(node.destroy_node)
    return node
