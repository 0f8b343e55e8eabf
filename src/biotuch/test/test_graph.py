import json
from pathlib import Path

import pytest
from biotuch.cli import main
from biotuch.live.graph import PROGRAMS, capture_graph
from biotuch.settings import GraphSettings

EXAMPLE = Path(__file__).resolve().parents[3] / "config" / "params.yaml"
STAGES = {"sensor", "detector", "camera", "estimator", "refiner", "sim"}


def parameters(**arguments):
    return {node.name: node.parameters for node in capture_graph(arguments, Path("scratch")).nodes}


@pytest.mark.parametrize(
    ("arguments", "absent"),
    [
        ({}, {"sim"}),
        ({"sensor": "sim", "camera": "sim"}, {"camera"}),
        ({"sensor": "none", "camera": "topic"}, {"sim", "sensor", "camera"}),
        ({"sensor": "vision"}, {"sim", "sensor", "detector"}),
        ({"camera": str(EXAMPLE), "contacts": str(EXAMPLE)}, {"sim", "sensor", "detector"}),
        ({"estimator": "topic"}, {"sim", "estimator", "camera"}),
    ],
)
def test_the_arguments_choose_the_nodes_and_the_session_waits_for_them(arguments, absent):
    nodes = parameters(**arguments)
    assert nodes.keys() & STAGES == STAGES - absent
    assert set(nodes["session"]["nodes"].split(",")) >= STAGES - absent


def test_the_simulated_wearable_is_read_by_the_real_driver():
    nodes = parameters(sensor="sim", camera="sim")
    assert nodes["sensor"]["port"] == nodes["sim"]["virtual_port"] != ""
    assert nodes["estimator"]["simulated"]


def test_contacts_are_guessed_only_on_request_and_the_bag_says_so():
    guessing = parameters(sensor="vision")
    assert (parameters()["refiner"]["guesses_contacts"], guessing["refiner"]["guesses_contacts"]) == (False, True)
    assert json.loads(guessing["recorder"]["graph_settings"])["sensor"] == "vision"


def test_use_sim_time_reaches_every_node():
    assert all(values["use_sim_time"] for values in parameters(use_sim_time="true").values())


def test_arguments_override_the_parameter_file():
    camera = parameters(params_file=str(EXAMPLE), camera_height="960")["camera"]
    assert (camera["camera_width"], camera["camera_height"]) == (1280, 960)


def test_no_two_settings_share_a_name():
    groups = {GraphSettings, *(group for program in PROGRAMS.values() for group in program.settings)}
    names = [name for group in groups for name in group.describe()]
    assert len(names) == len(set(names))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("captur", "did you mean 'capture'"),
        ("capture sensr:=sim", "did you mean 'sensor'"),
        ("capture sensor=sim", "name:=value"),
        ("capture sensor:=simm", "must be one of"),
        ("capture duration:=soon", "must be a number"),
        ("capture sensor:=file", "impedance:=FILE"),
        ("capture sensor:=mfia", "no default amplitude"),
        ("capture camera:=missing.mkv", "'missing.mkv' is not there"),
        ("capture body_model:=missing.npz", "'missing.npz' is not there"),
        ("capture contacts:=misspelt.yaml", "with camera:=VIDEO alone"),
        ("capture sensor:=vision camera_offset_s:=0.2", "leave camera_offset_s at 0"),
        ("capture protocol:=misspelt.yaml", "no row names the columns"),
        ("capture namespace:=a-b", "namespace 'a-b'"),
        ("capture params_file:=misspelt.yaml", "did you mean 'camera_offset_s'"),
        ("detect missing.csv", "'missing.csv' is not there"),
        ("detect misspelt.yaml --fsp 30", "--fsp"),
    ],
)
def test_a_mistake_gives_one_line_and_a_failure(arguments, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("misspelt.yaml").write_text("/**:\n  ros__parameters:\n    camera_ofset_s: 0.2\n")
    assert main(arguments.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
