"""Shows an `Options` class as described, range-checked ROS parameters."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Generic, TypeVar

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


class Parameters(Generic[T]):
    """`value` holds the parameters as one checked object.

    `on_change` gets the names that were set, after `value` has changed. The parameters named in
    `fixed` can only be set at start-up.
    """

    def __init__(
        self,
        node: Node,
        options: type[T],
        on_change: Callable[[set[str]], None] = lambda names: None,
        fixed: Collection[str] = (),
    ) -> None:
        self._on_change, self._declared = on_change, options.declared()
        values = {}
        for name, option in self._declared.items():
            default = None if option.default == () else option.default
            try:
                given = node.declare_parameter(
                    name, default, _describe(name, option, name in fixed)
                )
            except ParameterException:
                raise InvalidSetting(f"{name} must be {option.allowed}") from None
            values[name] = option.default if given.value is None else given.value
        self.value: T = options(**values)
        node.add_on_set_parameters_callback(self._set)

    def _set(self, parameters: list[Parameter]) -> SetParametersResult:
        ours = {each.name: each.value for each in parameters if each.name in self._declared}
        if ours:
            before = self.value
            try:
                self.value = replace(before, **ours)
                self._on_change(set(ours))
            except PlanningError as error:
                self.value = before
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
