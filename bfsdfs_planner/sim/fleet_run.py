"""One whole job of several simulated robots, and what really happened in it."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from ..control.follower import FollowerOptions
from ..coverage.grid import CoverageGrid
from ..division.team import Teammate, check_team
from ..errors import PlanningError
from ..fleet.joint_job import Part
from ..mission.options import MissionOptions
from ..mission.outcome import State
from ..mission.report import Report
from ..model.geometry import Point
from ..model.path import Purpose
from ..planning.plan import Plan
from ..planning.request import Request, World
from ..rooms.figures import ReportView
from .fleet import FleetTrial
from .options import SimulatorOptions
from .run import REPORT_PERIOD
from .simulator import Simulator
from .trial import TICK, Trial


@dataclass(frozen=True)
class Entrant:
    """One robot of a simulation. Its request has its settings and, on a trip, its goal."""

    request: Request
    start: Point
    options: SimulatorOptions
    follower_options: FollowerOptions | None = None


@dataclass(frozen=True, eq=False)
class RobotRun:
    """`track` is the robot's true path, as a plan. `report` is its own mission's, if it had one."""

    name: str
    track: Plan
    report: Report | None
    collisions: int
    bumps: int
    falls: int


@dataclass(frozen=True, eq=False)
class FleetRun:
    robots: list[RobotRun]
    times: np.ndarray  # in seconds, for the poses of every track
    report: Report  # the joint one
    grid: CoverageGrid | None  # of the job's floor, with nothing counted on it; None for trips
    view: ReportView | None  # for the report's picture; None for trips


def new_trials(
    world: World, entrants: Sequence[Entrant], options: MissionOptions | None = None
) -> list[Trial]:
    """A trial for each robot, in one building. The things in it are those of the first robot."""
    robots: list[Simulator] = []
    for entrant in entrants:
        own = replace(entrant.options, things="", obstacles=()) if robots else entrant.options
        environment = robots[0].environment if robots else None
        robots.append(Simulator(world.grid_map, entrant.start, own, environment))
    return [
        Trial(world, robot, None, options, follower_options=entrant.follower_options)
        for robot, entrant in zip(robots, entrants, strict=True)
    ]


def simulate_fleet(
    world: World,
    entrants: Sequence[Entrant],
    mission_options: MissionOptions | None = None,
    progress: Callable[[float, str], None] | None = None,
) -> FleetRun:
    """The robots share the first one's job. If that is a trip or a patrol, each does its own."""
    requests = [entrant.request for entrant in entrants]
    check_team([Teammate(e.request.settings, e.start, e.request.goal) for e in entrants])
    fleet = FleetTrial(new_trials(world, entrants, mission_options), requests)
    coordinator, is_joint = fleet.coordinator, requests[0].kind in ("coverage", "exploration")
    assert coordinator
    if is_joint:
        coordinator.start(lambda _: requests[0])
    else:
        for trial, request in zip(fleet.trials, requests, strict=True):
            trial.mission.start(request)
    while fleet.is_under_way:
        fleet.finish(REPORT_PERIOD)
        if progress:
            progress(coordinator.progress or 0.0, coordinator.message if is_joint else "driving")

    runs = list(map(_run_of, fleet.names, fleet.trials, requests))
    times = TICK * np.arange(len(runs[0].track.poses))
    if not is_joint:
        return FleetRun(runs, times, _joint_report(runs), None, None)
    assert coordinator.report and coordinator.joint
    if coordinator.joint.record is None:
        raise PlanningError(str(coordinator.failure))
    grid = coordinator.joint.record.grid
    return FleetRun(runs, times, coordinator.report, grid, coordinator.report_view())


def _run_of(name: str, trial: Trial, request: Request) -> RobotRun:
    robot, figures = trial.robot, {"nodes_expanded": 0, "planning_time": 0.0}
    purposes = np.where(trial.tool_works, Purpose.WORK, Purpose.TRAVEL).astype(np.uint8)
    track = Plan(np.array([*trial.track, robot.pose]), purposes, request.settings, figures)
    return RobotRun(name, track, trial.mission.report, robot.collisions, robot.bumps, robot.falls)


def _joint_report(runs: list[RobotRun]) -> Report:
    """For jobs of their own: that of the robot that fared worst, or else took longest."""
    reports = {run.name: run.report for run in runs if run.report}
    good = (State.COMPLETE.value, State.FOUND.value)
    name = max(reports, key=lambda n: (reports[n].outcome not in good, reports[n].seconds["total"]))
    parts = [
        asdict(Part(name, 0.0, report.seconds["total"], report.outcome, report.message))
        for name, report in reports.items()
    ]
    worst = reports[name]
    message = worst.message if worst.outcome in good else f"{name}: {worst.message}"
    return replace(worst, message=message, details={"robots": parts})
