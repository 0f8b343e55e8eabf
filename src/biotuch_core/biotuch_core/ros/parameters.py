"""Declared settings as ROS parameters, with their descriptions and ranges."""

import dataclasses
from collections.abc import Callable
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.node import Node

from biotuch_core.errors import BioTuchError
from biotuch_core.settings import Setting, Settings


def declare_settings[Group: Settings](
    node: Node, group: type[Group], on_change: Callable[[Group], None] | None = None
) -> Group:
    """The group's values. They are read-only unless `on_change` is there to take the new ones."""
    declared = group.describe()
    values = {}
    for name, setting in declared.items():
        # Declared bare at first, so that a bad value gets our message and `1` is as good as `1.0`.
        given = node.declare_parameter(name, setting.default, ParameterDescriptor(dynamic_typing=True)).value
        values[name] = setting.parse(name, str(given))
    current = group(**values)
    for name, setting in declared.items():
        node.undeclare_parameter(name)
        node.declare_parameter(name, values[name], _descriptor(setting, on_change is None), ignore_override=True)

    def change(parameters: list[Any]) -> SetParametersResult:
        nonlocal current
        try:
            new = {p.name: declared[p.name].parse(p.name, str(p.value)) for p in parameters if p.name in declared}
            if new and on_change:
                changed = dataclasses.replace(current, **new)
                on_change(changed)
                current = changed
        except BioTuchError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(change)
    return current


def _descriptor(setting: Setting, read_only: bool) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(
        description=setting.help,
        additional_constraints=f"one of {', '.join(setting.choices)}" if setting.choices else "",
        read_only=read_only,
        dynamic_typing=not read_only,
    )
    if setting.limits:
        low, high = setting.limits
        if isinstance(setting.default, float):
            descriptor.floating_point_range = [FloatingPointRange(from_value=float(low), to_value=float(high))]
        else:
            descriptor.integer_range = [IntegerRange(from_value=int(low), to_value=int(high))]
    return descriptor
