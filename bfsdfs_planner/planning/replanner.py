"""Keeps one plan up to date, on a thread of its own, as requests and maps come in."""

import math
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Protocol

from .._kernels import Cancel
from ..errors import PlanningError
from ..model.geometry import Point
from ..settings import Settings
from .plan import Plan
from .request import PlannerCache, Request, World

# New maps restart a plan under way only this often, or SLAM could keep it from ever finishing.
# After that it runs to its end, and is checked against the newest map before it is reported.
MOST_RESTARTS = 3
SAME_PLACE = 0.05  # metres; a robot this near a plan's first pose can drive it as it is


class Waiting(PlanningError):
    """Something that planning needs has not arrived yet."""


class Source(Protocol):
    """Where the replanner reads its inputs. `world` and `request` may raise a PlanningError."""

    @property
    def settings(self) -> Settings: ...
    @property
    def trace(self) -> bool: ...
    def world(self) -> World: ...
    def request(self, frame: str) -> tuple[Point, Request]: ...


@dataclass(frozen=True)
class Answer:
    plan: Plan
    request: Request
    frame: str
    world: World | None = None  # what it was planned on, if the replanner made it
    id: str = field(default_factory=lambda: uuid.uuid4().hex)


Outcome = Answer | Exception


class Replanner:
    """Calls `report`, from its own thread, with each new plan or the reason why there is none."""

    def __init__(self, source: Source, report: Callable[[Outcome], None]) -> None:
        self._source, self._report = source, report
        self._planners = PlannerCache()
        self._changed = threading.Condition()
        self._cancel = Cancel()
        self._asked = self._new_map = self._closed = self._idle = False
        self._restarts = 0
        self._askers: list[Future[Outcome]] = []  # they wait for the next plan
        self._drivers: list[Future[Outcome]] = []  # they take the last one, if it will do
        self._thread = threading.Thread(target=self._run, name="planning", daemon=True)
        self._thread.start()

    def ask(self) -> "Future[Outcome]":
        """Plan anew, and give up any plan under way."""
        future: Future[Outcome] = Future()
        with self._changed:
            self._asked, self._restarts = True, 0
            self._askers.append(future)
            self._cancel.set()
            self._changed.notify()
        return future

    def ready_to_drive(self) -> "Future[Outcome]":
        """The last plan, once any planning under way is over; a new one if that is out of date."""
        future: Future[Outcome] = Future()
        with self._changed:
            self._drivers.append(future)
            self._changed.notify()
        return future

    def map_changed(self) -> None:
        """Plan anew only if the new map blocks the plan, or there is none."""
        with self._changed:
            self._new_map = True
            if self._restarts < MOST_RESTARTS:
                self._restarts += 1
                self._cancel.set()
            self._changed.notify()

    @property
    def is_idle(self) -> bool:
        return self._idle

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._cancel.set()
            self._changed.notify()
        self._thread.join()

    def _run(self) -> None:
        shown: Answer | None = None  # the plan last reported, while it answers the last request
        while True:
            with self._changed:
                self._idle = True
                self._changed.wait_for(
                    lambda: self._asked or self._new_map or self._drivers or self._closed
                )
                self._idle = False
                if self._closed:
                    return
                if self._asked:
                    shown = None
                self._asked = self._new_map = False
                drivers, self._drivers = self._drivers, []
                self._cancel = cancel = Cancel()
            if shown and not self._still_holds(shown):
                self._report(Waiting("the new map blocks the plan; planning again"))
            elif shown and not (drivers and self._is_out_of_date(shown)):
                self._restarts = 0
                for driver in drivers:
                    driver.set_result(shown)
                continue
            shown = None
            with self._changed:
                self._askers += drivers
            outcome = self._attempt(cancel)
            if self._new_map and not (isinstance(outcome, Answer) and self._still_holds(outcome)):
                continue
            with self._changed:
                if cancel.is_set():
                    continue
                askers, self._askers, self._restarts = self._askers, [], 0
            shown = outcome if isinstance(outcome, Answer) else None
            try:
                self._report(outcome)
            except Exception as error:  # a plan that could not be shown is a failure
                shown, outcome = None, error
                self._report(error)
            for asker in askers:
                asker.set_result(outcome)

    def _attempt(self, cancel: Cancel) -> Outcome:
        try:
            world = self._source.world()
            planner = self._planners.get(world, self._source.settings)
            start, request = self._source.request(world.frame)
            plan = request.answer(planner, start, cancel, self._source.trace)
            return Answer(plan, request, world.frame, world)
        except Exception as error:  # reported; nothing that is asked may end this thread
            return error

    def _still_holds(self, answer: Answer) -> bool:
        try:
            world = self._source.world()
            if world == answer.world:
                return True
            planner = self._planners.get(world, answer.plan.settings)
            return world.frame == answer.frame and not planner.blocks(answer.plan)
        except Exception:  # planning again will meet it too, and report it
            return False

    def _is_out_of_date(self, answer: Answer) -> bool:
        """Whether the robot has left the plan's start, or there may be other floor to cover."""
        try:
            start, _ = self._source.request(answer.frame)
            if answer.request.is_coverage and self._source.world() != answer.world:
                return True
            return math.dist(start[:2], answer.plan.poses[0, :2]) > SAME_PLACE
        except Exception:  # planning again will meet it too, and report it
            return True
