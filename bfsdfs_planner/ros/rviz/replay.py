"""Publishes a plan's markers, and replays its search node by node."""

import threading
import time

from rclpy.publisher import Publisher

from .plan_drawing import PlanDrawing


class Replay:
    """`begin` is called from the planning thread, and `advance` from a timer."""

    def __init__(self, markers: Publisher) -> None:
        self._markers = markers
        self._lock = threading.Lock()
        self._drawing: PlanDrawing | None = None  # the last one, if it has a search to replay
        self._rate, self._nodes_stay = 0.0, True
        self._began: float | None = None  # None once the replay is over
        self._viewers = 0

    def begin(self, drawing: PlanDrawing, rate: float, nodes_stay: bool) -> None:
        """`rate` is in nodes a second; 0 shows them all at once."""
        with self._lock:
            self._drawing = drawing if rate and drawing.nodes else None
            self._rate, self._nodes_stay, self._began = rate, nodes_stay, time.monotonic()
            self._markers.publish(drawing.serialised(0 if rate else drawing.nodes))

    def advance(self) -> None:
        """Show as much of the search as is due by now."""
        if self._lock.acquire(blocking=False):
            try:
                self._advance()
            finally:
                self._lock.release()

    def _advance(self) -> None:
        before, self._viewers = self._viewers, self._markers.get_subscription_count()
        if self._viewers > before:  # RViz opens later than the planner, and must not miss it
            self._began = time.monotonic()
        if self._drawing is None or self._began is None:
            return
        due = int((time.monotonic() - self._began) * self._rate)
        if due >= self._drawing.nodes:
            due, self._began = self._drawing.nodes if self._nodes_stay else 0, None
        self._markers.publish(self._drawing.serialised(due))
