"""Work on two cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import Any, TypeVar

Result = TypeVar("Result")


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
