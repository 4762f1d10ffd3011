"""Copies of objects that change, so that another thread can work on one in private."""

import copy
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


class Mutable:
    """Marks a class whose attributes change after it is made."""


def working_copy(value: T, copies: dict[int, Any] | None = None) -> T:
    """A copy that can be changed while the original is in use.

    Containers, arrays and `Mutable` objects are copied. All else is taken to be constant, and is
    shared, as are the items of a container. So this is much quicker than `copy.deepcopy`.
    """
    copies = {} if copies is None else copies
    if isinstance(value, list | dict | set | np.ndarray):
        return copy.copy(value)
    if not isinstance(value, Mutable):
        return value
    if id(value) not in copies:
        twin = copies[id(value)] = copy.copy(value)
        for name, attribute in vars(value).items():
            setattr(twin, name, working_copy(attribute, copies))
    result: T = copies[id(value)]
    return result
