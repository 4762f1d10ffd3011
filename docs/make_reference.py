"""Fills in the tables of reference.md from the declarations in the code."""

import re
from pathlib import Path

from bfsdfs_planner import Settings, algorithm_names
from bfsdfs_planner.mission.tasks.patrol import MAX_LAPS, MAX_PLACES
from bfsdfs_planner.ros import declared
from bfsdfs_planner.sim.environment import KINDS
from bfsdfs_planner.support import limits
from bfsdfs_planner.support.options import Options
from bfsdfs_planner.support.registry import find_algorithm

PAGE = Path(__file__).with_name("reference.md")


def table(heading: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [heading, ["---"] * len(heading), *rows])


def shown(value: object) -> str:
    if isinstance(value, tuple | str):
        return f"`{value}`" if value else "none"
    return str(value).lower() if isinstance(value, bool) else f"{value:g}"


def options(*classes: type[Options]) -> str:
    """Those that repeat a setting are only named."""
    every = {name: option for each in classes for name, option in each.declared().items()}
    settings = {} if Settings in classes else Settings.declared()
    shared = [f"`{name}`" for name, option in every.items() if settings.get(name) == option]
    rows = [
        [
            f"`{name}`",
            shown(option.default),
            "see above" if name == "algorithm" else option.allowed,
            option.doc,
        ]
        for name, option in every.items()
        if f"`{name}`" not in shared
    ]
    also = f"\nIt also takes the settings {', '.join(shared)}.\n" if shared else ""
    return table(["Name", "Default", "Values", "Meaning"], rows) + also


def node_options(node: str) -> str:
    """The settings and the lifecycle's options have tables of their own."""
    listed_above = (Settings, declared.LifecycleOptions)
    return options(*(each for each in declared.NODES[node] if each not in listed_above))


def tables() -> dict[str, str]:
    algorithms = map(find_algorithm, algorithm_names())
    sizes = {
        "Cells in a map": limits.MAX_CELLS,
        "Cells along one side": limits.MAX_SIDE,
        "Radius plus margin, in cells": limits.MAX_CLEARANCE,
        "Tool width, in cells": limits.MAX_TOOL_WIDTH,
        "Floor to cover, in squares as wide as the tool": limits.MAX_TOOL_SQUARES,
        "Poses in a plan": limits.MAX_POSES,
        "Corners of a zone": limits.MAX_ZONE_CORNERS,
        "Rooms in a rooms file; likewise no-go areas, and places": limits.MAX_ROOMS,
        "Bytes in a rooms file": limits.MAX_ROOMS_FILE,
        "Places in a patrol": MAX_PLACES,
        "Laps of a patrol": MAX_LAPS,
        "Robots in a fleet": limits.MAX_ROBOTS,
    }
    return {
        "algorithms": table(
            ["Name", "Kind", "What it is"], [[f"`{a.name}`", a.kind, a.summary] for a in algorithms]
        ),
        "settings": options(Settings),
        "lifecycle": options(declared.LifecycleOptions),
        "planner": node_options(declared.PLANNER_NODE),
        "mission": node_options("mission"),
        "fleet": node_options("fleet"),
        "path_follower": node_options("path_follower"),
        "robot_simulator": node_options("robot_simulator"),
        "things": table(["Thing", "What it is"], [[f"`{k}`", text] for k, text in KINDS.items()]),
        "mock_map_publisher": node_options("mock_map_publisher"),
        "limits": table(["What", "At most"], [[name, f"{size:,}"] for name, size in sizes.items()]),
    }


def filled(page: str) -> str:
    made = tables()
    return re.sub(
        r"(<!-- (\w+) -->\n).*?(<!-- /\2 -->)",
        lambda found: found[1] + made[found[2]] + found[3],
        page,
        flags=re.S,
    )


if __name__ == "__main__":
    PAGE.write_text(filled(PAGE.read_text()))
