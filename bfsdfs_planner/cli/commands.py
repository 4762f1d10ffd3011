"""What each command does."""

from argparse import Namespace
from dataclasses import replace

import numpy as np

from ..division.team import Teammate
from ..division.together import cover_together
from ..errors import InvalidInput, InvalidRooms, PlanningError
from ..maps import load_scene
from ..rooms.division import Division
from ..rooms.editing import existing_or_new
from ..rooms.finding import free_floor
from ..rooms.updating import updated
from ..settings import Settings
from ..support.files import write_files
from ..support.registry import Kind, algorithm_names, find_algorithm
from .invocation import Invocation, settings_for
from .outputs import checked_output, progress_bar, refuse_overwriting, say, summary, table
from .parameters import Parameters, report_unused
from .simulate import simulate_mission
from .team import each_robot, team_summary


def plan_one(arguments: Namespace) -> None:
    kind: Kind = "search" if arguments.command == "plan" else "coverage"
    if arguments.algorithm and arguments.command != "demo":
        find_algorithm(arguments.algorithm, kind)
    parameters = Parameters(arguments)
    settings = settings_for(arguments, parameters, kind)
    parameters.report_unused()
    invocation = Invocation(arguments, settings)
    say(summary(invocation.run([settings.algorithm])[0]))
    invocation.outputs.announce()


def cover(arguments: Namespace) -> None:
    robots = each_robot(arguments)
    if len(robots) == 1:
        plan_one(robots[0])
    else:
        cover_by_team(robots)


def cover_by_team(robots: list[Namespace]) -> None:
    if robots[0].algorithm:
        find_algorithm(robots[0].algorithm, "coverage")
    all_parameters = list(map(Parameters, robots))
    all_settings = [
        settings_for(robot, parameters, "coverage")
        for robot, parameters in zip(robots, all_parameters, strict=True)
    ]
    report_unused(all_parameters)
    job, team = Invocation(robots[0], all_settings[0]), []
    for own in map(job.for_teammate, robots, all_settings):
        goal, target = own.ends([own.settings.algorithm])
        team.append(Teammate(own.settings, own.start, goal))

    with progress_bar() as progress:
        planned = cover_together(
            job.world, team, zone=job.zones, target=target, covered=job.covered, progress=progress
        )
    goals = [mate.goal for mate in team if mate.goal]
    job.outputs.write_team(planned, job.backdrop(None, target) | {"team_goals": goals})
    say(team_summary(planned))
    job.outputs.announce()


def compare(arguments: Namespace) -> None:
    parameters = Parameters(arguments)
    settings = parameters.settings(algorithm="bfs")  # each plan has its own
    parameters.report_unused()
    invocation = Invocation(arguments, settings)
    names, refusals = arguments.algorithms, {}
    if not names:
        has_goal = arguments.goal or invocation.scene.goal
        names = algorithm_names("search" if has_goal else "coverage")
        refusals = {name: why for name in names if (why := _refusal(settings, name))}
    say(table(invocation.run([name for name in names if name not in refusals])))
    for why in refusals.values():
        say(f"Not compared: {why}")
    invocation.outputs.announce()


def show_rooms(arguments: Namespace) -> None:
    """Find a map's rooms, or bring its rooms file up to date."""
    parameters = Parameters(arguments)
    settings = parameters.settings()
    parameters.report_unused()
    scene = load_scene(arguments.map, arguments.datum)
    output = checked_output(arguments.output, "--output", (".yaml", ".yml"))
    image = checked_output(arguments.image, "--image", (".png", ".svg"))
    refuse_overwriting(filter(None, (output, image)), list(scene.files))

    before = existing_or_new(output)
    try:
        file, changes = updated(before, scene.grid_map, settings)
    except InvalidRooms as error:
        raise InvalidRooms(f"{output}: {error}") from None
    floor_plan = file.floor_plan
    if not floor_plan.rooms:
        raise PlanningError("this map has no floor that is large enough for a room")

    contents = {}
    if output and file is not before:
        if output.exists():
            contents[output.with_name(output.name + ".bak")] = output.read_bytes()
        contents[output] = file.text.encode()
    if image:
        from ..render.rooms import rooms_picture  # matplotlib takes half a second to load

        contents[image] = rooms_picture(scene.grid_map, floor_plan, image.suffix[1:].lower())
    write_files(contents)

    division = Division(floor_plan.rooms, *free_floor(scene.grid_map, settings))
    say("\n".join([_rooms_table(division), *changes, *(f"Wrote {path}" for path in contents)]))
    if output is None:
        say("To name or redraw them, give --output rooms.yaml and edit that file.")
    elif file is before:
        say(f"{output} fits this map, and is unchanged.")


COMMANDS = {
    "demo": plan_one,
    "plan": plan_one,
    "cover": cover,
    "compare": compare,
    "rooms": show_rooms,
    "simulate": simulate_mission,
}


def _rooms_table(division: Division) -> str:
    rooms = division.rooms
    cells = np.bincount(division.labels.ravel(), minlength=len(rooms) + 1)
    width = max(len("room"), *(len(room.name) for room in rooms))
    lines = [f"{'room':<{width}}  {'floor':>10}"]
    for room, count in zip(rooms, cells[1:], strict=False):
        lines.append(f"{room.name:<{width}}  {count * division.frame.resolution**2:>7.1f} m²")
    return "\n".join(lines)


def _refusal(settings: Settings, algorithm: str) -> str:
    """Why the algorithm can't run with these settings; empty if it can."""
    try:
        replace(settings, algorithm=algorithm).algorithm_for(None)
    except InvalidInput as refusal:
        return str(refusal)
    return ""
