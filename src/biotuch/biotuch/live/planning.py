"""The program `plan_graph`, which works a graph out for `ros2 launch` and prints it as JSON.

`ros2` runs under the system's Python, which cannot read a bag or a protocol. This runs under the one that the workspace
was built with, as the nodes do.
"""

import json
import sys
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path

from biotuch_core.errors import USER_ERROR_STATUS, BioTuchError, one_line

from biotuch.live.graph import Graph, NodeSpec, capture_graph, replay_graph

_GRAPHS = {"capture": capture_graph, "replay": replay_graph}
_FROM_PYPI = ("av", "mcap", "rosbags")
"""Some of the packages that rosdep cannot install."""


def graph_from_json(text: str) -> Graph:
    fields = json.loads(text)
    nodes = tuple(NodeSpec(**node | {"arguments": tuple(node["arguments"])}) for node in fields["nodes"])
    return Graph(**fields | {"nodes": nodes})


def main() -> int:
    """Its arguments are capture or replay, the scratch folder, and the user's arguments as JSON."""
    kind, scratch, arguments = sys.argv[1:]
    try:
        if missing := [name for name in _FROM_PYPI if not find_spec(name)]:
            raise BioTuchError(
                f"the workspace was built with {sys.executable}, which lacks {', '.join(missing)}: "
                "remove build/ and install/, and build it as docs/capture.md says under 'On ROS 2 Jazzy'"
            )
        graph = _GRAPHS[kind](json.loads(arguments), Path(scratch))
    except (BioTuchError, OSError) as error:
        print(one_line(error))
        return USER_ERROR_STATUS
    print(json.dumps(asdict(graph)))
    return 0
