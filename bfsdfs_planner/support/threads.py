"""Work on two cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")


def side_by_side(work: Callable[..., Result], *pairs: Sequence[Any]) -> tuple[Result, Result]:
    """Call `work` with the first of each pair and, at the same time, with the second of each.

    There are always two parts, so the results are the same on any number of cores.
    """
    firsts, seconds = zip(*pairs, strict=True)
    with ThreadPoolExecutor(1) as other_thread:
        second = other_thread.submit(work, *seconds)
        return work(*firsts), second.result()


def in_turns(work: Callable[[int, Any], Result], items: Sequence[Any]) -> list[Result]:
    """`work(thread, item)` for each item, with threads 0 and 1 taking every other one."""
    if len(items) < 2:
        return [work(0, item) for item in items]
    results: list[Any] = [None] * len(items)
    results[0::2], results[1::2] = side_by_side(
        lambda thread: [work(thread, item) for item in items[thread::2]], (0, 1)
    )
    return results
