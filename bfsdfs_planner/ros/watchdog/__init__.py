"""Stops the robot and its tool when a node can't: after `kill -9`, a crash or a hang.

Many bases, a TurtleBot 3 among them, keep to the last command for ever. So each node that moves
something starts a small process of its own, which sends the stop if the node falls silent.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy

from ..runtime import BaseNode

BEAT_PERIOD = 0.1  # seconds


class Watchdog:
    """While `is_armed` says so, the node's end brings an empty message on each publisher's topic.

    An empty Twist is a stop, and an empty Bool is false. The `actions` have their goals cancelled.
    """

    def __init__(
        self,
        node: BaseNode,
        is_armed: Callable[[], bool],
        publishers: list[Publisher],
        actions: tuple[str, ...] = (),
    ) -> None:
        self._is_armed = is_armed
        orders = {
            "topics": [_describe(publisher) for publisher in publishers],
            "actions": [
                node.resolve_service_name(f"{name}/_action/cancel_goal") for name in actions
            ],
        }
        # In a session of its own, it outlives a signal to the whole process group. With the node's
        # name kept out of its arguments, it also outlives `pkill -f`.
        self._process = subprocess.Popen(
            [sys.executable, "process.py"],
            cwd=Path(__file__).parent,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )
        assert self._process.stdin
        self._pipe = self._process.stdin
        self._pipe.write(json.dumps(orders).encode() + b"\n")
        os.set_blocking(self._pipe.fileno(), False)
        self._log = node.get_logger()
        node.every(BEAT_PERIOD, self.beat)

    def beat(self) -> None:
        try:
            self._pipe.write(b"1" if self._is_armed() else b"0")
        except BrokenPipeError:
            self._log.error("the watchdog has ended; restart this node", throttle_duration_sec=10)

    def close(self) -> None:
        """For when the node has sent its own stop."""
        with suppress(BrokenPipeError):
            self._pipe.write(b"0")
        self._pipe.close()


def _describe(publisher: Publisher) -> dict[str, Any]:
    return {
        "name": publisher.topic_name,
        "package": publisher.msg_type.__module__.partition(".")[0],
        "type": publisher.msg_type.__name__,
        "is_latched": publisher.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL,
    }
