import subprocess
import sys
from pathlib import Path

import pytest
from biotuch.live.graph import capture_graph
from biotuch.live.launch_arguments import check_names, is_started_directly
from biotuch.live.planning import graph_from_json, main
from biotuch.live.processes import Lives, Outcome, node_environment
from biotuch_core.errors import BioTuchError
from biotuch_core.live.network import RANGE, network_environment

SOURCED_JAZZY = {RANGE: "SUBNET", "ROS_STATIC_PEERS": "robot", "ROS_DISCOVERY_SERVER": "robot:11811"}
ONLY_NUMPY = """
import sys

class OnlyNumpy:
    def find_spec(self, name, *_):
        if not (name.partition(".")[0] in {"numpy", *sys.stdlib_module_names} or name.startswith(("biotuch", "_"))):
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, OnlyNumpy())
from biotuch.live import graph, launch_arguments, planning, processes
graph.capture_arguments(), graph.replay_arguments()
"""


def graph_of(**arguments):
    return capture_graph({"rviz": "false", **arguments}, Path("scratch"))


def lives_of(name):
    return Lives(next(node for node in graph_of().nodes if node.name == name))


@pytest.mark.parametrize(
    ("arguments", "inherited", "wanted"),
    [
        ({}, SOURCED_JAZZY, ["LOCALHOST", "", ""]),
        ({}, SOURCED_JAZZY | {"BIOTUCH_NETWORK": "subnet"}, ["LOCALHOST", "", ""]),
        ({"network": "subnet"}, SOURCED_JAZZY | {RANGE: "LOCALHOST"}, list(SOURCED_JAZZY.values())),
        ({"network": "environment"}, SOURCED_JAZZY | {RANGE: "OFF"}, ["OFF", "robot", "robot:11811"]),
    ],
)
def test_only_our_own_argument_opens_the_graph_to_other_machines(arguments, inherited, wanted):
    given = inherited | node_environment(Path("config"), inherited, graph_of(**arguments).network)
    in_node = given | network_environment(given)
    assert [given[name] for name in SOURCED_JAZZY] == [in_node[name] for name in SOURCED_JAZZY] == wanted


def test_a_node_that_is_started_by_hand_stays_on_this_machine_too():
    assert network_environment(SOURCED_JAZZY)[RANGE] == "LOCALHOST"
    with pytest.raises(BioTuchError, match="BIOTUCH_NETWORK must be one of"):
        network_environment({"BIOTUCH_NETWORK": "all"})


@pytest.mark.parametrize("status", [1, 2, -11])
def test_a_viewer_that_keeps_crashing_is_left_out_and_the_graph_goes_on(status):
    viewer = lives_of("viewer")
    outcomes = [viewer.after_exit(each) for each in (-9, status, status, status)]
    assert outcomes == [Outcome.RESTART] * 3 + [Outcome.GO_ON_WITHOUT]


def test_a_bad_setting_or_a_stage_that_keeps_crashing_ends_the_graph():
    assert lives_of("viewer").after_exit(2) is lives_of("session").after_exit(0) is Outcome.END_GRAPH
    refiner = lives_of("refiner")
    assert {refiner.after_exit(status) for status in (1, 1, -9, 1, 1)} == {Outcome.RESTART}
    with pytest.raises(BioTuchError, match="failed 3 times"):
        refiner.after_exit(1)


def test_the_launch_files_need_only_numpy_beside_ros():
    subprocess.run([sys.executable, "-c", ONLY_NUMPY], check=True)


def test_a_planned_graph_reaches_launch_whole_and_a_mistake_as_one_line(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["plan_graph", "capture", "scratch", '{"rviz": "false", "record": "010"}'])
    assert main() == 0
    assert graph_from_json(capsys.readouterr().out) == graph_of(record="010")
    monkeypatch.setattr(sys, "argv", ["plan_graph", "replay", "scratch", '{"bag": "missing"}'])
    assert (main(), capsys.readouterr().out) == (2, "bag 'missing' is not there\n")
    monkeypatch.setattr("biotuch.live.planning.find_spec", lambda name: name != "mcap")
    assert (main(), "which lacks mcap: remove build/" in capsys.readouterr().out) == (2, True)


def test_launch_refuses_a_misspelt_argument_but_not_those_of_a_file_that_includes_ours(caplog):
    ours = Path("share/biotuch/launch/capture.launch.py")
    assert is_started_directly(ours, ["ros2", "launch", "biotuch", ours.name, "sensr:=sim"])
    assert is_started_directly(ours, ["ros2", "launch", str(ours.resolve())])
    assert not is_started_directly(ours, ["ros2", "launch", "my_robot", ours.name])
    check_names(["sensor", "launch-prefix"], ["sensor"], is_direct=True)
    with pytest.raises(BioTuchError, match="did you mean 'sensor'"):
        check_names(["sensr"], ["sensor"], is_direct=True)
    check_names(["robot_ip", "sensr"], ["sensor"], is_direct=False)
    assert caplog.messages == ["BioTUCH has no argument 'sensr': did you mean 'sensor'?"]
