"""The `rooms` command: find a map's rooms, or bring its rooms file up to date."""

from argparse import Namespace

import numpy as np

from ..errors import InvalidRooms, PlanningError
from ..maps import load_scene
from ..maps.bundled import bundled_rooms
from ..model.gridmap import GridMap
from ..rooms.division import Division
from ..rooms.editing import existing_or_new, rewritten
from ..rooms.file import RoomsFile
from ..rooms.finding import free_floor
from ..rooms.updating import updated
from ..settings import Settings
from ..support.files import write_files
from .outputs import checked_output, refuse_overwriting, say


def show_rooms(arguments: Namespace) -> None:
    scene = load_scene(arguments.map)
    settings = Settings(occupied_threshold=arguments.occupied_threshold)
    output = checked_output(arguments.output, "--output", (".yaml", ".yml"))
    image = checked_output(arguments.image, "--image", (".png", ".svg"))
    refuse_overwriting(filter(None, (output, image)), list(scene.files))

    before = existing_or_new(output)
    try:
        file, changes = _rooms_of(scene.grid_map, settings, before)
    except InvalidRooms as error:
        raise InvalidRooms(f"{output}: {error}") from None
    if not file.floor_plan.rooms:
        raise PlanningError("this map has no floor that is large enough for a room")

    contents = {}
    if output and file is not before:
        if output.exists():
            contents[output.with_name(output.name + ".bak")] = output.read_bytes()
        contents[output] = file.text.encode()
    division = Division(file.floor_plan.rooms, *free_floor(scene.grid_map, settings))
    if image:
        from ..render.rooms import rooms_picture  # matplotlib takes half a second to load

        contents[image] = rooms_picture(
            scene.grid_map, file.floor_plan.rooms, image.suffix[1:].lower()
        )
    write_files(contents)

    say("\n".join([_table(division), *changes, *(f"Wrote {path}" for path in contents)]))
    if output is None:
        say("To name or redraw them, give --output rooms.yaml and edit that file.")
    elif file is before:
        say(f"{output} fits this map, and is unchanged.")


def _rooms_of(
    grid_map: GridMap, settings: Settings, before: RoomsFile
) -> tuple[RoomsFile, list[str]]:
    if not before.floor_plan.rooms and (named := bundled_rooms(grid_map)):
        return rewritten(before, before.floor_plan.with_rooms(named)), []
    return updated(before, grid_map, settings)


def _table(division: Division) -> str:
    rooms = division.rooms
    cells = np.bincount(division.labels.ravel(), minlength=len(rooms) + 1)
    width = max(len("room"), *(len(room.name) for room in rooms))
    lines = [f"{'room':<{width}}  {'floor':>10}"]
    for room, count in zip(rooms, cells[1:], strict=False):
        lines.append(f"{room.name:<{width}}  {count * division.frame.resolution**2:>7.1f} m²")
    return "\n".join(lines)
