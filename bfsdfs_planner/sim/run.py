"""One whole mission on the simulated robot, and what really happened in it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..control.follower import FollowerOptions
from ..coverage.metrics import measure_coverage
from ..mission.options import MissionOptions
from ..mission.report import Report
from ..model.geometry import Point
from ..model.path import Purpose, Route
from ..planning.plan import Plan
from ..planning.planner import Planner
from ..planning.request import Request, World
from ..rooms.figures import ReportView
from .options import SimulatorOptions
from .simulator import Simulator
from .trial import UNDER_WAY, Trial

REPORT_PERIOD = 5.0  # simulated seconds between calls of `progress`


@dataclass(frozen=True, eq=False)
class Run:
    """`track` is the robot's true path, as a plan, so that it is measured and drawn like one."""

    track: Plan
    report: Report
    collisions: int
    bumps: int  # into things that only a touch can find
    falls: int
    view: ReportView  # for the report's picture


def simulate(
    world: World,
    request: Request,
    start: Point,
    robot_options: SimulatorOptions,
    mission_options: MissionOptions | None = None,
    progress: Callable[[float, str], None] | None = None,
    *,
    follower_options: FollowerOptions | None = None,
    is_unknown: bool = False,
) -> Run:
    """A request that can't be planned at all raises its error, as planning alone would."""
    robot = Simulator(world.grid_map, start, robot_options)
    trial = Trial(
        world,
        robot,
        None,
        mission_options,
        follower_options=follower_options,
        is_unknown=is_unknown,
    )
    mission = trial.mission
    mission.start(request)
    if mission.executor and mission.executor.first_answer:  # there is none until it has undocked
        mission.executor.first_answer.result()
    while trial.finish(REPORT_PERIOD) in UNDER_WAY:
        if progress:
            progress(mission.progress or 0.0, mission.message)
    assert mission.report
    track = _as_plan(trial, world, request)
    return Run(
        track, mission.report, robot.collisions, robot.bumps, robot.falls, mission.report_view()
    )


def _as_plan(trial: Trial, world: World, request: Request) -> Plan:
    poses, is_on = np.array([*trial.track, trial.robot.pose]), np.array(trial.tool_works)
    purposes = np.where(is_on, Purpose.WORK, Purpose.TRAVEL).astype(np.uint8)
    figures = {"nodes_expanded": 0, "planning_time": 0.0}
    if not request.is_coverage:
        return Plan(poses, purposes, request.settings, figures)
    planner = Planner(world.grid_map, request.settings, keepout=world.keepout)
    grid = planner.coverage_grid(poses[0], zone=request.zone)
    route = Route(grid.cspace.frame.to_cells(request.settings.robot.tool_at(poses)), purposes)
    return Plan(
        poses,
        purposes,
        request.settings,
        figures | measure_coverage(route, grid),
        covered=grid.covered_grid(),
        uncovered=grid.uncovered_grid(),
    )
