"""A ROS parameter file, read before the graph starts. It is applied whole or refused, where ROS would skip parts."""

from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from biotuch_core.errors import BioTuchError, existing_file
from biotuch_core.settings import Setting, nearest_name, unknown_name

if TYPE_CHECKING:
    from biotuch.live.parameter_yaml import Section, Typed

_USE_SIM_TIME = {"use_sim_time": Setting(False, "Take the time from /clock")}
_NEAR_NAME = 0.8
"""A node's name that is this alike to one of ours, by `difflib`, is a misspelling."""
NodeSettings = Mapping[str, Mapping[str, Setting]]


def read_parameter_file(path: str, namespace: str, settings: NodeSettings) -> dict[str, dict[str, Any]]:
    """Each node's values, given its `settings`. An empty `path` gives none."""
    values: dict[str, dict[str, Any]] = {node: {} for node in settings}
    if not path:
        return values
    from biotuch.live.parameter_yaml import read_sections  # slow to load, for a command whose help must be instant

    file, namespace = existing_file(path, "parameter file"), f"/{namespace.strip('/')}"
    try:
        sections = read_sections(file.read_bytes())
        names_this_graph = any(section.pattern.startswith(f"{namespace}/") for section in sections)
        for section in sections:
            if nodes := [node for node in settings if _matches(section.pattern, namespace, node)]:
                _apply(section, {node: settings[node] for node in nodes}, values)
            else:
                _check_is_for_others(section, namespace, settings, names_this_graph)
        if not any(values.values()):
            raise BioTuchError(f"it sets nothing in {namespace}: name its sections /** or /**/NODE")
    except BioTuchError as error:
        raise BioTuchError(f"parameter file '{path}': {error}") from None
    return values


def _apply(section: "Section", settings: NodeSettings, values: dict[str, dict[str, Any]]) -> None:
    for name, typed in section.values.items():
        takers = {node: known[name] for node, own in settings.items() if name in (known := {**own, **_USE_SIM_TIME})}
        if not takers:
            raise unknown_name("parameter", name, {name for own in settings.values() for name in own})
        for node, setting in takers.items():
            values[node][name] = _value(name, setting, typed)


def _value(name: str, setting: Setting, typed: "Typed | None") -> Any:
    """From the text as it was typed: YAML would make 8 of 010."""
    if typed is None:
        raise BioTuchError(f"{name} takes one value, not a list or a group")
    is_free_text = isinstance(setting.default, str) and not setting.choices
    if typed.is_null:
        if not is_free_text:
            raise BioTuchError(f"{name} has no value: give it one, or remove it")
        return ""
    if typed.truth is None:
        return setting.parse(name, typed.text)
    if is_free_text:
        raise BioTuchError(f"{name} is text, not a switch: leave it empty for none, or put '{typed.text}' in quotes")
    return setting.parse(name, str(typed.truth) if isinstance(setting.default, bool) else typed.text)


def _check_is_for_others(section: "Section", namespace: str, settings: NodeSettings, names_this_graph: bool) -> None:
    """A file may also hold another program's sections, or another graph's beside this one's."""
    place, _, node = section.pattern.rpartition("/")
    if node in settings or node in ("*", "**"):
        if not names_this_graph:
            raise BioTuchError(
                f"'{section.pattern}' is not in {namespace}: begin it with /**, or pass namespace:={place}"
            )
        return
    ours = {name for own in settings.values() for name in own}
    names = section.values.keys() - _USE_SIM_TIME.keys()
    if not node:
        raise BioTuchError("ros__parameters must stand under a node's name, or under '/**:'")
    if nearest_name(node, settings, _NEAR_NAME) or (names and names <= ours):
        raise unknown_name("node", node, settings)


def _matches(pattern: str, namespace: str, node: str) -> bool:
    """A leading `/**` stands for any namespace. So does none, which ROS itself would not allow."""
    if pattern in ("/**", f"{namespace}/**", f"/{node}", f"/**/{node}", f"/**{namespace}/{node}"):
        return True
    return bool(pattern) and PurePosixPath(namespace, node).match(pattern)
