"""Described, range-checked values. One declaration feeds a class, parameters, flags and docs."""

from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any, cast

from ..errors import InvalidSetting


@dataclass(frozen=True)
class Option:
    """What one value means, and what it may be: a number in `span`, or one of the `choices`."""

    default: Any
    doc: str
    span: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    read: Callable[[Any], Any] | None = None  # checks a value that has a form of its own

    @property
    def allowed(self) -> str:
        """The values that are allowed, in words."""
        if isinstance(self.default, bool):
            return "true or false"
        if isinstance(self.default, tuple):
            return "a list of names" if self.read else "a list of finite numbers"
        words = list(self.choices)
        if self.span:
            number = "a whole number" if isinstance(self.default, int) else "a number"
            words.append(f"{number} from {self.span[0]:g} to {self.span[1]:g}")
        return " or ".join(words) or "text"

    def checked(self, name: str, value: Any) -> Any:
        """The value in its proper type; else InvalidSetting."""
        if self.read:
            return self.read(value)
        if isinstance(self.default, bool):
            if isinstance(value, bool):
                return value
        elif isinstance(self.default, tuple):
            if isinstance(value, Sequence | array) and all(map(_is_finite, value)):
                return tuple(map(float, value))
        elif isinstance(value, str):
            if value in self.choices or not (self.choices or self.span):
                return value
        elif self.span and _is_finite(value):
            number, whole = float(value), isinstance(self.default, int)
            if self.span[0] <= number <= self.span[1] and (number.is_integer() or not whole):
                return int(number) if whole else number
        raise InvalidSetting(f"{name} must be {self.allowed}, not {value!r}")


def _is_finite(value: Any) -> bool:
    return (
        isinstance(value, Real)
        and not isinstance(value, bool)
        and -1e300 < cast(float, value) < 1e300
    )


def check_point(name: str, point: tuple[float, ...]) -> None:
    if len(point) not in (0, 2, 3):
        raise InvalidSetting(
            f"{name} must be [x, y], [x, y, yaw] or [] for none, not {list(point)}"
        )


def option(
    default: Any,
    doc: str,
    span: tuple[float, float] | None = None,
    choices: tuple[str, ...] = (),
    read: Callable[[Any], Any] | None = None,
) -> Any:
    """Declare a field of an `Options` dataclass."""
    return field(default=default, metadata={"option": Option(default, doc, span, choices, read)})


@dataclass(frozen=True)
class Options:
    """The base of frozen dataclasses whose fields are all declared with `option`."""

    @classmethod
    def declared(cls) -> dict[str, Option]:
        return {entry.name: entry.metadata["option"] for entry in fields(cls)}

    def __post_init__(self) -> None:
        for name, declared in self.declared().items():
            object.__setattr__(self, name, declared.checked(name, getattr(self, name)))
