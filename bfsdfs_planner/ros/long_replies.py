"""Services whose replies are too long to be made or sent by the executor."""

import gc
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any

import numpy as np
from nav_msgs.msg import Path
from rclpy.node import Node
from std_msgs.msg import Header

from .messages.convert import to_path

Send = Callable[[Any], None]

FREED_AT_ONCE = 1000  # poses


def serve_on_thread(
    node: Node, kind: type, name: str, answer: Callable[[Any, Send], None], thread: Executor
) -> None:
    """Call `answer(request, send)` on the thread, which then also sends the response.

    The executor hands whatever a callback returns to `send_response`. That takes seconds for a
    long message, so here the request goes that way, and the real sending is left to `answer`.
    """
    service: Any = node.create_service(kind, name, lambda request, _: request)
    send_response = service.send_response

    def hand_over(request: Any, header: Any) -> None:
        thread.submit(answer, request, lambda response: send_response(response, header))

    service.send_response = hand_over


@contextmanager
def long_path(poses: np.ndarray, header: Header) -> Iterator[Path]:
    """A Path for the length of the block, made and freed in ways that let other threads run.

    Each pose is several objects. A garbage collection, or freeing them all in one go, would hold
    Python's lock for a tenth of a second or more.
    """
    gc.disable()
    try:
        path = to_path(poses, header)
        yield path
        while path.poses:
            del path.poses[-FREED_AT_ONCE:]
    finally:
        gc.enable()
