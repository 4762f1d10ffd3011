"""The `simulate` command: a whole mission of one simulated robot or several, without ROS."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..control.follower import FollowerOptions
from ..coverage.metrics import Metrics, describe_coverage
from ..division.team_plan import TeamMetrics, TeamPlan
from ..errors import InvalidInput, PlanningError
from ..mission.options import MissionOptions
from ..mission.outcome import State
from ..mission.report import Report
from ..model.geometry import Point
from ..planning.request import Request
from ..rooms.figures import ReportView
from ..settings import Settings
from ..sim.fleet_run import Entrant, RobotRun, simulate_fleet
from ..sim.options import SimulatorOptions
from ..sim.run import Run, simulate
from ..support.files import write_files
from ..support.registry import Kind, find_algorithm
from .invocation import Invocation, settings_for
from .outputs import (
    aligned,
    checked_output,
    coverage_shown,
    headed,
    parts_lines,
    progress_bar,
    refuse_overwriting,
    say,
)
from .parameters import Parameters, report_unused
from .team import each_robot

SUCCESSES = (State.COMPLETE.value, State.FOUND.value)
MISHAPS = ("collisions", "bumps", "falls")


def simulate_mission(arguments: Namespace) -> None:
    robots = each_robot(arguments)
    arguments, all_parameters = robots[0], list(map(Parameters, robots))
    kind = _default_kind(arguments, all_parameters[0])
    all_settings = [
        settings_for(robot, parameters, kind)
        for robot, parameters in zip(robots, all_parameters, strict=True)
    ]
    _check_flags(arguments, find_algorithm(all_settings[0].algorithm).kind, len(robots))
    job = Invocation(arguments, all_settings[0])
    picture = checked_output(arguments.report_image, "--report-image", (".png", ".svg"))
    refuse_overwriting(filter(None, [picture]), list(job.scene.files))

    entrants = []
    for index, (robot, parameters) in enumerate(zip(robots, all_parameters, strict=True)):
        own = job.for_teammate(robot, all_settings[index]) if len(robots) > 1 else job
        entrants.append(_entrant(robot, own, parameters, index))
    mission, *_ = (each.options(MissionOptions, "mission") for each in all_parameters)
    report_unused(all_parameters)

    first = entrants[0]
    backdrop = job.backdrop(first.request.goal, first.options.target or None)
    backdrop |= {"things": first.options.all_things, "job": first.request.task}
    if len(robots) == 1:
        result = _run_alone(job, first, mission, backdrop, arguments.unknown)
    else:
        result = _run_together(job, entrants, mission, backdrop)
    if picture and result.view:
        from ..render.rooms import report_picture  # matplotlib takes half a second to load

        write_files({picture: report_picture(result.view, picture.suffix[1:].lower())})
        job.outputs.paths.append(picture)
    say(_summary(result))
    job.outputs.announce()
    who = "the robot" if len(robots) == 1 else "the robots"
    if result.counts["falls"]:
        raise PlanningError(f"{who} drove over a drop")
    if result.counts["collisions"]:
        raise PlanningError(f"{who} had {result.counts['collisions']} collision(s)")
    if result.report.outcome not in SUCCESSES:
        raise PlanningError(result.report.message)


@dataclass(frozen=True)
class _Result:
    """What is said of a run, with one robot or with several."""

    report: Report
    truth: Metrics | TeamMetrics
    counts: dict[str, int]
    view: ReportView | None
    robot_lines: list[str]


def _run_alone(
    job: Invocation,
    robot: Entrant,
    mission: MissionOptions,
    backdrop: dict[str, object],
    is_unknown: bool,
) -> _Result:
    with progress_bar() as progress:
        run = simulate(
            job.world,
            robot.request,
            robot.start,
            robot.options,
            mission,
            progress,
            is_unknown=is_unknown,
            follower_options=robot.follower_options,
        )
    job.outputs.write([run.track], backdrop, report=run.report.as_dict(), **_counts([run]))
    return _Result(run.report, run.track.metrics, _counts([run]), run.view, [])


def _run_together(
    job: Invocation, entrants: list[Entrant], mission: MissionOptions, backdrop: dict[str, object]
) -> _Result:
    with progress_bar() as progress:
        run = simulate_fleet(job.world, entrants, mission, progress)
    is_coverage = entrants[0].request.is_coverage
    tracks = [robot.track for robot in run.robots]
    team = TeamPlan.of(tracks, run.grid if is_coverage else None, times=run.times)

    entries, rows = [], [["", "length", "time", "collisions", "outcome"]]
    for index, robot in enumerate(run.robots):
        report, seconds = robot.report, team.metrics.robot_times[index]
        entry = {"name": robot.name, "times": run.times.round(3).tolist(), **_counts([robot])}
        entries.append(entry | {"report": report and report.as_dict()})
        figures = f"{robot.track.length:.2f} m", f"{seconds:.0f} s", str(robot.collisions)
        rows.append([robot.name, *figures, report.outcome if report else "-"])

    goals = [entrant.request.goal for entrant in entrants if entrant.request.goal]
    backdrop, counts = backdrop | {"goal": None, "team_goals": goals}, _counts(run.robots)
    job.outputs.write_team(team, backdrop, entries, report=run.report.as_dict(), **counts)
    return _Result(run.report, team.metrics, counts, run.view, aligned(rows))


def _counts(runs: Sequence[Run | RobotRun]) -> dict[str, int]:
    return {name: sum(getattr(run, name) for run in runs) for name in MISHAPS}


def _entrant(
    arguments: Namespace, invocation: Invocation, parameters: Parameters, index: int
) -> Entrant:
    request, target = _request(arguments, invocation)
    follower = parameters.options(FollowerOptions, "path_follower")
    fixed = _simulated_robot(arguments, invocation, follower, target)
    robot = parameters.options(SimulatorOptions, "robot_simulator", **fixed)
    robot = replace(robot, seed=robot.seed ^ index)  # each has noise of its own
    follower = replace(follower, use_scan=robot.scanner != "none")
    return Entrant(request, invocation.start, robot, follower)


def _default_kind(arguments: Namespace, parameters: Parameters) -> Kind:
    if arguments.patrol is not None:
        return "search"
    if arguments.target and (arguments.sensing_range or parameters.in_file("sensing_range")):
        return "exploration"
    return "search" if arguments.goal and not arguments.unknown else "coverage"


def _check_flags(arguments: Namespace, kind: Kind, robots: int) -> None:
    """Refuse a flag that would do nothing in this kind of job."""
    if robots > 1:
        if arguments.unknown:
            raise InvalidInput("several robots need a map to share; leave out --unknown")
        if arguments.goal and kind != "search":
            raise InvalidInput("robots that share a job have no goals; try --return-to-start")
        if arguments.report_image and kind == "search":
            raise InvalidInput("robots on trips of their own have no joint report to draw")
    if arguments.patrol is None:
        if arguments.laps is not None or arguments.best_order:
            raise InvalidInput("--laps and --best-order are for a patrol; add --patrol")
    elif kind != "search" or arguments.goal or arguments.zone or arguments.rooms:
        raise InvalidInput(
            "a patrol visits the places of the rooms file, by a search; leave out --goal, --zone, "
            "--rooms and any algorithm that is no search"
        )
    if arguments.unknown and kind == "search":
        raise InvalidInput("a route needs a map; with --unknown, choose explore or sweep")
    if arguments.zone and kind == "search":
        raise InvalidInput("--zone is for coverage; add --algorithm sweep")


def _request(arguments: Namespace, invocation: Invocation) -> tuple[Request, Point | None]:
    """The job, and where any target is."""
    settings = invocation.settings
    if arguments.patrol is not None:
        laps = 1 if arguments.laps is None else arguments.laps
        details = {"places": arguments.patrol, "laps": laps, "best_order": arguments.best_order}
        return Request(settings, task="patrol", details=details), arguments.target
    goal, marked_target = invocation.ends([settings.algorithm])
    zones = tuple(tuple(map(tuple, corners.tolist())) for corners in invocation.zones or ())
    request = Request(settings, None if goal is None else tuple(goal), zones or None)
    return request, arguments.target or marked_target


def _simulated_robot(
    arguments: Namespace, invocation: Invocation, follower: FollowerOptions, target: Point | None
) -> dict[str, Any]:
    """The simulator's options that follow from the settings, the rooms file and other flags."""
    shared = SimulatorOptions.declared().keys() & Settings.declared().keys()
    values = {name: getattr(invocation.settings, name) for name in shared}
    values["target"] = () if target is None else tuple(target)
    if dock := invocation.floor_plan.dock:
        values["dock"] = (*dock, 0.0)[:3]
    if arguments.fault_names:
        values["faults"] = ",".join(arguments.fault_names)
    if arguments.thing:
        values["things"] = ", ".join(" ".join(words) for words in arguments.thing)
    if not follower.use_scan and not arguments.scanner:
        values["scanner"] = "none"
    return values


def _summary(result: _Result) -> str:
    report, truth, counts = result.report, result.truth, result.counts
    shown = {
        "algorithm": report.algorithm,
        "outcome": report.message,
        "time": f"{report.seconds['total']:.0f} s of simulated time",
        "length": f"{truth.length:.2f} m",
        "collisions": str(counts["collisions"]),
    }
    if counts["bumps"]:
        shown["bumps"] = f"{counts['bumps']}, into things that no scan shows"
    shown |= coverage_shown(truth)
    if report.floor_coverage is not None and report.coverage is not None:
        shares = describe_coverage(report.floor_coverage, report.coverage)
        whose = "the robots' own poses" if result.robot_lines else "the robot's own pose"
        shown["reported"] = f"{shares}, by {whose}"
    tables = [*result.robot_lines, *report.room_lines()]
    return "\n".join([*headed(shown), *tables, *parts_lines(truth.left_out)])
