"""A graph as `ros2 launch` actions. This runs under the system's Python, so it may import only ROS and NumPy."""

import atexit
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_prefix, get_package_share_path
from biotuch_core.errors import BioTuchError
from biotuch_core.settings import Setting
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from biotuch.live.graph import Graph
from biotuch.live.launch_arguments import check_names, is_started_directly
from biotuch.live.planning import graph_from_json
from biotuch.live.processes import Lives, Outcome, node_arguments, node_environment
from launch import LaunchDescription


def launch_description(launch_file: str, kind: str, settings: Mapping[str, Setting]) -> Any:
    """`kind` is capture or replay."""
    given: dict[str, str] = {}

    def remember(context: Any) -> None:
        """Runs before the declarations fill in their defaults."""
        check_names(context.launch_configurations, settings, is_started_directly(Path(launch_file), sys.argv))
        given.update({name: text for name, text in context.launch_configurations.items() if name in settings})

    def start(_context: Any) -> list[Any]:
        scratch = tempfile.mkdtemp(prefix="biotuch-")
        atexit.register(shutil.rmtree, scratch, ignore_errors=True)
        graph = _planned(kind, given, scratch)
        return [_action(Lives(node), graph) for node in graph.nodes]

    declarations = [
        DeclareLaunchArgument(name, default_value=declared.default_text, description=declared.help)
        for name, declared in settings.items()
    ]
    return LaunchDescription([OpaqueFunction(function=remember), *declarations, OpaqueFunction(function=start)])


def _planned(kind: str, arguments: Mapping[str, str], scratch: str) -> Graph:
    program = Path(get_package_prefix("biotuch")) / "lib/biotuch/plan_graph"
    plan = subprocess.run([program, kind, scratch, json.dumps(arguments)], stdout=subprocess.PIPE, text=True)
    if plan.returncode:
        raise BioTuchError(plan.stdout.strip() or "the graph could not be worked out: the error is above")
    return graph_from_json(plan.stdout)


def _action(lives: Lives, graph: Graph) -> Any:
    node = lives.node

    def on_exit(event: Any, context: Any) -> Any:
        outcome = Outcome.GO_ON_WITHOUT if context.is_shutdown else lives.after_exit(event.returncode)
        if outcome is Outcome.END_GRAPH and event.returncode:  # the only way to make launch exit non-zero
            raise BioTuchError(f"the {node.name} node refused its input: its message is above")
        if outcome is Outcome.END_GRAPH:
            return Shutdown(reason="the session has ended")
        return _action(lives, graph) if outcome is Outcome.RESTART else None

    config = get_package_share_path("biotuch") / "config"
    return Node(
        package=node.package,
        executable=node.executable,
        namespace=graph.namespace,
        arguments=node_arguments(node, config),
        ros_arguments=["-r", f"__node:={node.name}"],  # given as `name`, launch would take a restart for a second node
        parameters=[{name: ParameterValue(value, value_type=type(value))} for name, value in node.parameters.items()],
        additional_env=node_environment(config, os.environ, graph.network),
        output="screen",
        on_exit=on_exit,
    )
