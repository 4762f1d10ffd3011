"""Why something happened, as a value. Code compares reasons, and `str` puts one into words."""

from dataclasses import dataclass
from enum import Enum


class Reason:
    """The base of all reasons. Only what a user reads, a status or a report, calls `str` on one."""


class FixedReason(Reason, Enum):
    """The base of enums of reasons that have no details. A member's value is its words."""

    def __str__(self) -> str:
        return str(self.value)


@dataclass(frozen=True)
class Quoted(Reason):
    """A reason that arrives in words: the text of an error, or a message from another node."""

    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Because(Reason):
    effect: Reason
    causes: tuple[Reason, ...]

    def __str__(self) -> str:
        return f"{self.effect}, as {'; '.join(map(str, self.causes))}"
