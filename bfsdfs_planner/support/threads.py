"""Work on two cores, and copies of objects for another thread to work on in private."""

import copy
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import Any, TypeVar

import numpy as np

Result = TypeVar("Result")
T = TypeVar("T")


@cache
def _other_threads() -> ThreadPoolExecutor:
    """They are kept, because starting a thread takes as long as many a piece of work."""
    return ThreadPoolExecutor()


os.register_at_fork(after_in_child=_other_threads.cache_clear)  # a child inherits no threads


def side_by_side(work: Callable[..., Result], *pairs: Sequence[Any]) -> tuple[Result, Result]:
    """Call `work` with the first of each pair and, at the same time, with the second of each.

    There are always two parts, so the results are the same on any number of cores.
    """
    firsts, seconds = zip(*pairs, strict=True)
    second = _other_threads().submit(work, *seconds)
    try:
        return work(*firsts), second.result()
    finally:
        wait([second])  # also after an error, no work goes on behind the caller's back


def in_turns(work: Callable[[int, Any], Result], items: Sequence[Any]) -> list[Result]:
    """`work(thread, item)` for each item, with threads 0 and 1 taking every other one."""
    if len(items) < 2:
        return [work(0, item) for item in items]
    results: list[Any] = [None] * len(items)
    results[0::2], results[1::2] = side_by_side(
        lambda thread: [work(thread, item) for item in items[thread::2]], (0, 1)
    )
    return results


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
