"""Rules of the workspace that import-linter cannot state."""

import ast
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest

PACKAGES = sorted(path.parent for path in (Path(__file__).resolve().parents[2] / "src").glob("*/setup.py"))
ROS = {"ament_index_python", "cv_bridge", "launch", "launch_ros", "message_filters", "rcl_interfaces", "rclpy"}
ROSDEP = {
    "cv2": "python3-opencv",
    "jinja2": "python3-jinja2",
    "matplotlib": "python3-matplotlib",
    "numba": "python3-numba",
    "numpy": "python3-numpy",
    "pandas": "python3-pandas",
    "PIL": "python3-pil",
    "platformdirs": "python3-platformdirs",
    "rich": "python3-rich",
    "scipy": "python3-scipy",
    "serial": "python3-serial",
    "tqdm": "python3-tqdm",
    "yaml": "python3-yaml",
}


def imports(path):
    nodes = list(ast.walk(ast.parse(path.read_text())))
    names = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    return names | {node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level}


def is_ros_package(name):
    return name in ROS or name.endswith(("_msgs", "_srvs"))


def sources(package):
    return sorted((package / package.name).rglob("*.py"))


def test_no_folder_is_crowded():
    root = PACKAGES[0].parents[1]
    modules = (path for folder in ("src", "tests", "benchmarks") for path in (root / folder).rglob("[!_]*.py"))
    assert {folder for folder, count in Counter(path.parent for path in modules).items() if count > 15} == set()


def test_modules_share_a_name_only_if_they_play_the_same_part():
    modules = (path for package in PACKAGES for path in sources(package) if path.parent.name != "commands")
    repeated = {name for name, count in Counter(path.stem for path in modules).items() if count > 1}
    assert repeated <= {"__init__", "priors", "settings", "topics", "warm_up"}


@pytest.mark.parametrize("package", PACKAGES, ids=lambda path: path.name)
def test_only_nodes_and_ros_modules_import_ros(package):
    for path in sources(package):
        if path.parent.name != "ros" and not path.stem.endswith("_node"):
            modules = [name.split(".") for name in imports(path)]
            assert not [parts for parts in modules if is_ros_package(parts[0])], path
            assert path.parent.name == "commands" or not [parts for parts in modules if "ros" in parts], path


@pytest.mark.parametrize("package", PACKAGES, ids=lambda path: path.name)
def test_package_xml_names_what_the_package_imports(package):
    used = {name.partition(".")[0] for path in sources(package) for name in imports(path)} - {package.name}
    needed = {ROSDEP.get(name, name) for name in used if name in ROSDEP or is_ros_package(name) or "biotuch" in name}
    declared = {element.text for element in ElementTree.parse(package / "package.xml").iter("exec_depend")}
    assert needed - declared == set()
    from_pypi = {name for name in used - sys.stdlib_module_names if ROSDEP.get(name, name) not in declared}
    text = (package / "package.xml").read_text().replace("-", "")
    assert {name for name in from_pypi if name.replace("_", "") not in text} == set()
