"""The `simulate` command: a whole mission on the simulated robot, without ROS."""

from argparse import Namespace
from dataclasses import replace
from typing import Any

from ..control.follower import FollowerOptions
from ..coverage.metrics import describe_coverage
from ..errors import InvalidInput, PlanningError
from ..mission.options import MissionOptions
from ..mission.outcome import State
from ..model.geometry import Point
from ..planning.request import Request, World
from ..settings import Settings
from ..sim.options import SimulatorOptions
from ..sim.run import Run, simulate
from ..support.files import write_files
from ..support.registry import Kind, find_algorithm
from .invocation import Invocation, settings_for
from .outputs import checked_output, left_out_lines, progress_bar, refuse_overwriting, say
from .parameters import Parameters

SUCCESSES = (State.COMPLETE.value, State.FOUND.value)


def simulate_mission(arguments: Namespace) -> None:
    parameters = Parameters(arguments)
    settings = settings_for(arguments, parameters, _default_kind(arguments, parameters))
    _check_flags(arguments, find_algorithm(settings.algorithm).kind)
    invocation = Invocation(arguments, settings)
    picture = checked_output(arguments.report_image, "--report-image", (".png", ".svg"))
    refuse_overwriting(filter(None, [picture]), list(invocation.scene.files))

    request, target = _request(arguments, invocation)
    follower = parameters.options(FollowerOptions, "path_follower")
    mission = parameters.options(MissionOptions, "mission")
    fixed = _simulated_robot(arguments, invocation, follower, target)
    robot = parameters.options(SimulatorOptions, "robot_simulator", **fixed)
    parameters.report_unused()
    world = World(invocation.scene.grid_map, keepout=invocation.keepout)
    with progress_bar() as progress:
        run = simulate(
            world,
            request,
            invocation.start,
            robot,
            mission,
            progress,
            is_unknown=arguments.unknown,
            follower_options=replace(follower, use_scan=robot.scanner != "none"),
        )

    backdrop = invocation.backdrop(request.goal, target) | {"things": robot.all_things}
    counts = {"collisions": run.collisions, "bumps": run.bumps, "falls": run.falls}
    invocation.outputs.write([run.track], backdrop, report=run.report.as_dict(), **counts)
    if picture:
        from ..render.rooms import report_picture  # matplotlib takes half a second to load

        write_files({picture: report_picture(run.view, picture.suffix[1:].lower())})
        invocation.outputs.paths.append(picture)
    say(_summary(run))
    invocation.outputs.announce()
    if run.falls:
        raise PlanningError("the robot drove over a drop")
    if run.collisions:
        raise PlanningError(f"the robot had {run.collisions} collision(s)")
    if run.report.outcome not in SUCCESSES:
        raise PlanningError(run.report.message)


def _default_kind(arguments: Namespace, parameters: Parameters) -> Kind:
    if arguments.patrol is not None:
        return "search"
    if arguments.target and (arguments.sensing_range or parameters.in_file("sensing_range")):
        return "exploration"
    return "search" if arguments.goal and not arguments.unknown else "coverage"


def _check_flags(arguments: Namespace, kind: Kind) -> None:
    """Refuse a flag that would do nothing in this kind of job."""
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


def _summary(run: Run) -> str:
    report, truth = run.report, run.track.metrics
    shown = {
        "algorithm": report.algorithm,
        "outcome": report.message,
        "time": f"{report.seconds['total']:.0f} s of simulated time",
        "length": f"{truth.length:.2f} m",
        "collisions": str(run.collisions),
    }
    if run.bumps:
        shown["bumps"] = f"{run.bumps}, into things that no scan shows"
    if truth.floor_coverage is not None and truth.coverage is not None:
        shown["covered"] = describe_coverage(truth.floor_coverage, truth.coverage)
    if report.floor_coverage is not None and report.coverage is not None:
        shares = describe_coverage(report.floor_coverage, report.coverage)
        shown["reported"] = f"{shares}, by the robot's own pose"
    lines = [f"{heading:<13}{value}" for heading, value in shown.items()]
    return "\n".join([*lines, *report.room_lines(), *left_out_lines([run.track])])
