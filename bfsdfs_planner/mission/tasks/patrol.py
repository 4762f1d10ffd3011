"""Visit a list of places, wait at each, and repeat."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from ...errors import InvalidInput
from ...model.floor_plan import FloorPlan, Place
from ...model.geometry import Pose
from ...planning.visits import quickest_order
from ...search.query import stop_if_cancelled
from ...support.reasons import Reason
from ..course import Course
from ..detours import NO_WAY
from ..job import Job
from ..outcome import Outcome, State
from ..report import Findings
from ..snapshot import PlanningSnapshot, Review, Step, Wait
from .go_to import GoTo
from .task import JobTask

DETAILS = ("places", "laps", "best_order", "first")
MAX_PLACES, MAX_LAPS = 1000, 10_000
FIRST_TRY = 5.0  # seconds that an obstacle holds the robot up while other places remain
MAX_NAMED = 3  # missed places in the message


@dataclass(frozen=True)
class Stop:
    """A place of the patrol, and how the robot has fared there."""

    name: str
    at: tuple[float, ...]
    wait: float
    visits: int = 0
    missed: int = 0  # laps
    cause: str = ""  # of the last miss


@dataclass(frozen=True)
class Standing(Reason):
    name: str

    def __str__(self) -> str:
        return f"it stands at {self.name}"


@dataclass(frozen=True)
class Tally(Reason):
    stops: tuple[Stop, ...]
    planned: int

    def __str__(self) -> str:
        missed = [stop for stop in self.stops if stop.missed]
        parts = [f"made {sum(stop.visits for stop in self.stops)} of {self.planned} visits"]
        parts += [f"missed {stop.name}, as {stop.cause}" for stop in missed[:MAX_NAMED]]
        if len(missed) > MAX_NAMED:
            parts.append(f"missed {len(missed) - MAX_NAMED} more")
        return "; ".join(parts)


class Patrol(JobTask):
    """A place that is blocked is tried again at the end of the lap, and only then missed.

    The request's details may hold `places` (names, poses, or both as in the rooms file), `laps`,
    `best_order`, and `first`, the index of the place at which the first lap begins.
    """

    is_saved_to_disk = True

    def __init__(self, job: Job, blocked_timeout: float) -> None:
        super().__init__(job, blocked_timeout)
        details, saved = job.request.details, job.checkpoint
        self._laps, self._first = details.get("laps", 1), details.get("first", 0)
        self._stops = [Stop(**stop) for stop in saved["stops"]]
        self._order: list[int] = list(saved.get("order", []))  # of a lap, once it is planned
        self._lap: int = saved.get("lap", 0)
        self._due: list[int] = list(saved.get("due", []))  # the stops that are left of this lap
        self._put_off: list[int] = list(saved.get("put_off", []))  # those for its end
        if job.has_ended and self._lap == self._laps and not (self._due or self._put_off):
            self._take_up_the_missed()
        self._timeout = blocked_timeout
        self._way: GoTo | None = None  # to the next stop
        self._leaves_at: float | None = None  # while it stands there

    @classmethod
    def prepared(cls, job: Job) -> Job:
        """The places stay as they are now, whatever becomes of the rooms file."""
        details = job.request.details
        if not isinstance(details, Mapping) or details.keys() - {*DETAILS}:
            raise InvalidInput(f"the details of a patrol may hold {', '.join(DETAILS)}")
        places = _places(details.get("places", []), job.floor_plan)
        _check_count("laps", details.get("laps", 1), 1, MAX_LAPS)
        _check_count("first", details.get("first", 0), 0, len(places) - 1)
        if not isinstance(details.get("best_order", False), bool):
            raise InvalidInput("best_order must be true or false")
        return replace(job, checkpoint={"stops": [asdict(place) for place in places]})

    def next_step(self, snapshot: PlanningSnapshot) -> Step:
        self._order = self._order or self._plan_order(snapshot)
        while self._due or self._put_off or self._lap < self._laps:
            stop_if_cancelled(snapshot.cancel)
            if not (self._due or self._put_off):
                skipped = range(self._first if self._lap == 0 else 0)
                self._due = [index for index in self._order if index not in skipped]
                self._lap += 1
            if step := self._visit(snapshot):
                return step
        is_complete = not any(stop.missed for stop in self._stops)
        return Outcome(State.COMPLETE if is_complete else State.INCOMPLETE)

    def reconsider(self, course: Course, snapshot: PlanningSnapshot) -> Course | Review:
        return self._way.reconsider(course, snapshot) if self._way else Review.GO_ON

    def _plan_order(self, snapshot: PlanningSnapshot) -> list[int]:
        """Places that are out of reach come last. They are tried, and reported, like any other."""
        if not self._job.request.details.get("best_order"):
            return list(range(len(self._stops)))
        planner, start, cancel = snapshot.map_planner, snapshot.pose, snapshot.cancel
        places = [stop.at for stop in self._stops]
        end = start if self._laps > 1 else self._job.dock
        try:
            best = quickest_order(planner, start, places, end=end, cancel=cancel)
        except NO_WAY:  # to the dock
            best = quickest_order(planner, start, places, cancel=cancel)
        return [*best.order, *best.out_of_reach]

    def _visit(self, snapshot: PlanningSnapshot) -> Course | Wait | None:
        """The next step toward the next stop, or at it. None once it has been dealt with."""
        queue = self._due or self._put_off
        index, is_last_try = queue[0], not self._due
        stop = self._stops[index]
        if self._way is None:
            timeout = self._timeout if is_last_try else min(FIRST_TRY, self._timeout)
            self._way = GoTo(stop.at, timeout)
            self.retries = self._way.retries

        if self._leaves_at is None:
            step = self._way.next_step(snapshot)
            if not isinstance(step, Outcome):
                return step
            if step.state is State.COMPLETE:
                self._leaves_at = snapshot.now + stop.wait
            elif is_last_try:
                cause = str(step.reasons[0])
                self._stops[index] = replace(stop, missed=stop.missed + 1, cause=cause)
            else:
                self._put_off.append(index)
        if self._leaves_at is not None:
            if snapshot.now < self._leaves_at:
                return Wait(self._leaves_at, Standing(stop.name))
            self._stops[index] = replace(stop, visits=stop.visits + 1)
        queue.pop(0)
        self._way = self._leaves_at = None
        return None

    def _take_up_the_missed(self) -> None:
        """A patrol that has ended is resumed. Each place that it has missed gets one more try."""
        self._put_off = [index for index in self._order if self._stops[index].missed]
        for index in self._put_off:
            stop = self._stops[index]
            cause = stop.cause if stop.missed > 1 else ""
            self._stops[index] = replace(stop, missed=stop.missed - 1, cause=cause)

    # In the tick

    @property
    def can_be_resumed(self) -> bool:
        return True

    @property
    def may_stop_to_charge(self) -> bool:
        return True

    @property
    def may_give_way(self) -> bool:
        return self._leaves_at is None

    def saved(self, job: Job, course: Course | None) -> Job:
        checkpoint = {
            "stops": [asdict(stop) for stop in self._stops],
            "order": list(self._order),
            "lap": self._lap,
            "due": list(self._due),
            "put_off": list(self._put_off),
        }
        return replace(job, checkpoint=checkpoint, has_ended=False)

    def progress(self, course: Course | None) -> float | None:
        return sum(stop.visits + stop.missed for stop in self._stops) / self._planned

    def figures(self, pose: Pose | None) -> dict[str, float | str]:
        queue = self._due or self._put_off
        if not queue:
            return {}
        return {"place": self._stops[queue[0]].name, "place_index": queue[0], "lap": self._lap}

    def findings(self) -> Findings:
        details = {"laps": self._laps, "places": [asdict(stop) for stop in self._stops]}
        return Findings(details=details, notes=(Tally(tuple(self._stops), self._planned),))

    @property
    def _planned(self) -> int:
        """The number of visits in all."""
        return int(self._laps * len(self._stops) - self._first)


def _places(given: Any, floor_plan: FloorPlan) -> list[Place]:
    if not isinstance(given, list | tuple) or len(given) > MAX_PLACES:
        raise InvalidInput(f"a patrol's places must be a list of at most {MAX_PLACES}")
    places = [_place(each, number, floor_plan) for number, each in enumerate(given, start=1)]
    if not (places or floor_plan.places):
        raise InvalidInput("a patrol needs places; put some in the rooms file, and set rooms_file")
    return places or list(floor_plan.places)


def _place(given: Any, number: int, floor_plan: FloorPlan) -> Place:
    if isinstance(given, str):
        return floor_plan.places_named([given])[0]
    values = given if isinstance(given, Mapping) else {"at": given}
    try:
        return Place(**{"name": f"place {number}", **values})
    except (TypeError, AttributeError):
        raise InvalidInput(
            f"place {number} must be a name, [x, y], [x, y, yaw], or have name, at and wait"
        ) from None


def _check_count(name: str, value: Any, least: int, most: int) -> None:
    if type(value) is not int or not least <= value <= most:
        raise InvalidInput(f"{name} must be a whole number from {least} to {most}, not {value!r}")
