"""Shows an `Options` class as described, range-checked ROS parameters."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import Any, Generic, TypeVar
from weakref import WeakKeyDictionary

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.exceptions import ParameterException
from rclpy.node import Node
from rclpy.parameter import Parameter

from ..errors import InvalidSetting, PlanningError
from ..support.options import Option, Options
from ..support.registry import algorithm_names

T = TypeVar("T", bound=Options)
OnChange = Callable[[set[str]], None]

_groups_of: "WeakKeyDictionary[Node, list[Parameters[Any]]]" = WeakKeyDictionary()


class Parameters(Generic[T]):
    """`value` holds a group of parameters as one checked object. A node may have several groups.

    `on_change` gets the names that were set, after `value` has changed. It may refuse them with a
    PlanningError. The parameters named in `fixed` can only be set at start-up.
    """

    def __init__(
        self,
        node: Node,
        options: type[T],
        on_change: OnChange = lambda names: None,
        fixed: Collection[str] = (),
    ) -> None:
        self.on_change, self.declared = on_change, options.declared()
        values = {}
        for name, option in self.declared.items():
            default = None if option.default == () else option.default
            try:
                given = node.declare_parameter(
                    name, default, _describe(name, option, name in fixed)
                )
            except ParameterException:
                raise InvalidSetting(f"{name} must be {option.allowed}") from None
            values[name] = option.default if given.value is None else given.value
        self.value: T = options(**values)
        if node not in _groups_of:
            _groups_of[node] = []
            node.add_on_set_parameters_callback(partial(_set, _groups_of[node]))
        _groups_of[node].append(self)


def _set(groups: list[Parameters[Any]], parameters: list[Parameter]) -> SetParametersResult:
    """All or nothing: every group checks its new values before any group takes them."""
    before = {group: group.value for group in groups}
    checked, listeners = {}, dict[OnChange, set[str]]()
    try:
        for group in groups:
            if new := {each.name: each.value for each in parameters if each.name in group.declared}:
                checked[group] = replace(group.value, **new)
                listeners.setdefault(group.on_change, set()).update(new)
        for group, value in checked.items():
            group.value = value
        for on_change, names in listeners.items():  # groups that share one call it once
            on_change(names)
    except PlanningError as error:
        for group, value in before.items():
            group.value = value
        return SetParametersResult(successful=False, reason=str(error))
    return SetParametersResult(successful=True)


def _describe(name: str, option: Option, read_only: bool) -> ParameterDescriptor:
    """Typing is dynamic so that 1 is taken for 1.0; `Option` checks the type."""
    allowed = " or ".join(algorithm_names()) if name == "algorithm" else option.allowed
    descriptor = ParameterDescriptor(
        description=option.doc,
        additional_constraints=allowed,
        dynamic_typing=True,
        read_only=read_only,
    )
    if option.span and isinstance(option.default, int):
        low, high = map(int, option.span)
        descriptor.integer_range = [IntegerRange(from_value=low, to_value=high)]
    elif option.span:
        least, most = map(float, option.span)
        descriptor.floating_point_range = [FloatingPointRange(from_value=least, to_value=most)]
    return descriptor
