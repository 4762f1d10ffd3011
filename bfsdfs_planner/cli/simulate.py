"""The `simulate` command: a whole mission on the simulated robot, without ROS."""

from argparse import Namespace
from dataclasses import replace

from ..coverage.metrics import describe_coverage
from ..errors import InvalidInput, PlanningError
from ..mission.options import MissionOptions
from ..mission.outcome import State
from ..planning.request import Request, World
from ..settings import Settings
from ..sim.options import SimulatorOptions
from ..sim.run import Run, simulate
from ..support.files import write_files
from ..support.registry import find_algorithm
from .invocation import Invocation
from .outputs import checked_output, left_out_lines, refuse_overwriting, say
from .progress import progress_bar

SUCCESSES = (State.COMPLETE.value, State.FOUND.value)


def simulate_mission(arguments: Namespace) -> None:
    is_chosen = bool(arguments.algorithm)
    arguments.algorithm = arguments.algorithm or _default_algorithm(arguments)
    if arguments.unknown and find_algorithm(arguments.algorithm).kind == "search":
        raise InvalidInput("a route needs a map; with --unknown, choose explore or sweep")
    if arguments.zone and find_algorithm(arguments.algorithm).kind == "search":
        raise InvalidInput("--zone is for coverage; add --algorithm sweep")
    invocation = Invocation(arguments)
    picture = checked_output(arguments.report_image, "--report-image", (".png", ".svg"))
    refuse_overwriting(filter(None, [picture]), list(invocation.scene.files))
    settings = invocation.settings
    if settings.algorithm == "astar" and not is_chosen:
        settings = replace(settings, algorithm=settings.default_search)
    goal, marked_target = invocation.ends([settings.algorithm])
    target = arguments.target or marked_target
    zones = tuple(tuple(map(tuple, corners.tolist())) for corners in invocation.zones or ())
    robot = SimulatorOptions(
        **{name: getattr(settings, name) for name in _shared_settings()},
        faults=",".join(arguments.faults),
        seed=arguments.seed,
        scan_range=arguments.scan_range,
        obstacles=arguments.obstacle,
        target=tuple(target or ()),
    )
    world = World(invocation.scene.grid_map, keepout=invocation.keepout)
    request = Request(settings, None if goal is None else tuple(goal), zones or None)
    mission = MissionOptions(tool_delay=arguments.tool_delay)
    with progress_bar() as progress:
        run = simulate(
            world, request, invocation.start, robot, mission, progress, is_unknown=arguments.unknown
        )

    report = run.report.as_dict()
    backdrop = (world.grid_map, goal, target, invocation.zones, world.keepout, robot.boxes)
    invocation.outputs.write([run.track], *backdrop, report=report, collisions=run.collisions)
    if picture:
        from ..render.rooms import report_picture  # matplotlib takes half a second to load

        write_files({picture: report_picture(run.view, picture.suffix[1:].lower())})
        invocation.outputs.paths.append(picture)
    say(_summary(run))
    invocation.outputs.announce()
    if run.collisions:
        raise PlanningError(f"the robot had {run.collisions} collision(s)")
    if run.report.outcome not in SUCCESSES:
        raise PlanningError(run.report.message)


def _default_algorithm(arguments: Namespace) -> str:
    if arguments.sensing_range and arguments.target:
        return "explore"
    return "astar" if arguments.goal and not arguments.unknown else "sweep"


def _shared_settings() -> set[str]:
    """The simulated robot is the one that the settings describe."""
    return SimulatorOptions.declared().keys() & Settings.declared().keys()


def _summary(run: Run) -> str:
    report, truth = run.report, run.track.metrics
    shown = {
        "algorithm": report.algorithm,
        "outcome": report.message,
        "time": f"{report.seconds['total']:.0f} s of simulated time",
        "length": f"{truth.length:.2f} m",
        "collisions": str(run.collisions),
    }
    if truth.floor_coverage is not None and truth.coverage is not None:
        shown["covered"] = describe_coverage(truth.floor_coverage, truth.coverage)
    if report.floor_coverage is not None and report.coverage is not None:
        shares = describe_coverage(report.floor_coverage, report.coverage)
        shown["reported"] = f"{shares}, by the robot's own pose"
    lines = [f"{heading:<13}{value}" for heading, value in shown.items()]
    return "\n".join([*lines, *report.room_lines(), *left_out_lines([run.track])])
