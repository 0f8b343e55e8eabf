"""Which machines can find a graph. Its topics carry video of people, and Jazzy's own default is the whole subnet."""

from collections.abc import Mapping

from biotuch_core.settings import Setting

VARIABLE = "BIOTUCH_NETWORK"
"""It tells each node what `network:=` said. Set it for a node that is started by hand."""
RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
_ENVIRONMENTS = {
    "local": {RANGE: "LOCALHOST", "ROS_STATIC_PEERS": "", "ROS_DISCOVERY_SERVER": ""},
    "subnet": {RANGE: "SUBNET"},
    "environment": {},
}
NETWORK = Setting(
    "local",
    "Who can find the graph, watch its video and start a recording: this machine, the whole subnet, "
    "or whoever ROS's own environment variables say",
    choices=tuple(_ENVIRONMENTS),
)


def network_environment(inherited: Mapping[str, str], network: str = "") -> dict[str, str]:
    """What to set before ROS starts. Without a `network`, the inherited one holds, and else the default."""
    network = network or inherited.get(VARIABLE) or NETWORK.default
    NETWORK.check(VARIABLE, network)
    return {VARIABLE: network, **_ENVIRONMENTS[network]}
