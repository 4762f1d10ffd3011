"""The command line's flags. Those for settings are made from `Settings`."""

import argparse
import os
import re
from pathlib import Path
from typing import Any, NoReturn

from ..errors import InvalidInput
from ..maps.bundled import NAMES
from ..mission.options import MissionOptions
from ..settings import Settings
from ..sim.environment import KINDS
from ..sim.faults import FAULT_NAMES
from ..sim.options import SimulatorOptions
from ..support.options import Option
from ..support.registry import algorithm_names
from .outputs import say
from .parameters import robots_folder

TEAM_COMMANDS = ("cover", "simulate")  # they take several robots
SIMULATOR_FLAGS = (
    "seed",
    "scanner",
    "scan_range",
    "pose_noise",
    "contact_sensors",
    "battery_life",
    "docks_itself",
)


class _Once(argparse.Action):
    """Stores a flag's value. argparse's own action would drop it in silence for a later one."""

    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        setattr(namespace, self.dest, value)
        _refuse_second_value(self, namespace)


class _SwitchOnce(argparse.BooleanOptionalAction):
    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        super().__call__(parser, namespace, value, flag)
        _refuse_second_value(self, namespace)


def _refuse_second_value(action: argparse.Action, namespace: argparse.Namespace) -> None:
    value = getattr(namespace, action.dest)
    first_values = vars(namespace).setdefault("first_values", {})
    if action.dest in first_values and first_values[action.dest] != value:
        raise argparse.ArgumentError(action, "it is given twice, with different values; keep one")
    first_values[action.dest] = value


class _NextGoal(argparse.Action):
    """`goal` is the last goal given, and `via` holds those before it."""

    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        if namespace.goal is not None:
            namespace.via = [*namespace.via, namespace.goal]
        namespace.goal = value


class _ForEachRobot(argparse.Action):
    """Stores a flag's first value as usual, and all of its values in `for_each_robot`."""

    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        values = vars(namespace).setdefault("for_each_robot", {}).setdefault(self.dest, [])
        values.append(value)
        setattr(namespace, self.dest, values[0])


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.register("action", None, _Once)  # for every flag that names no other action
        self._negative_number_matcher = re.compile(r"-\.?\d")  # argparse takes -1e-3 for a flag

    def print_help(self, file: Any = None) -> None:
        say(self.format_help().rstrip())

    def error(self, message: str) -> NoReturn:
        raise InvalidInput(f"{message}; see {self.prog} --help")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="bfsdfs", description="Plan a route on a map, or cover its whole floor.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary in (
        ("demo", "cover the bundled house, and draw the plan"),
        ("plan", "search for a route from a start to a goal"),
        ("cover", "cover all the floor that the robot can reach"),
        ("compare", "run several algorithms on one map: one table, one picture"),
        ("simulate", "drive a whole mission on a simulated robot"),
    ):
        command = commands.add_parser(name, help=summary, description=summary.capitalize() + ".")
        _add_request(command, name)
        if name == "simulate":
            _add_simulation(command)
        _add_settings(command, name)
    summary = "find the rooms of a map, and write them to a file that you can edit"
    _add_rooms(commands.add_parser("rooms", help=summary, description=summary.capitalize() + "."))
    return parser


def _add_rooms(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    _add_map(command)
    kept = "if it exists, its rooms are kept and brought up to date with the map"
    add("--output", type=_path, metavar="ROOMS.yaml", help=kept)
    add("--image", type=_path, metavar="FILE", help=".png or .svg")
    _add_robot(command)
    _add_option(command, "occupied_threshold", Settings.declared()["occupied_threshold"])


def _add_map(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    formats = "a map_server YAML, a .geojson, a .map, a text grid"
    add("map", help=f"{formats}, or one of {', '.join(NAMES)}")
    datum = "of a GeoJSON map: the origin of its frame, in degrees, as for navsat_transform"
    add("--datum", type=float, nargs=2, metavar=("LAT", "LON"), help=datum)


def _add_request(command: argparse.ArgumentParser, name: str) -> None:
    add = command.add_argument
    xy: dict[str, Any] = {"type": float, "nargs": 2, "metavar": ("X", "Y")}
    command.set_defaults(best_order=False)
    command.set_defaults(via=[], target=None, zone=None, covered=None, save_covered=None)
    if name == "demo":
        command.set_defaults(map="house", datum=None)
    else:
        _add_map(command)
    start = "in metres; the rooms file's dock or a text grid's S by default"
    goal = "in metres; a text grid's G by default"
    each: dict[str, Any] = {"action": _ForEachRobot} if name in TEAM_COMMANDS else {}
    if name in TEAM_COMMANDS:
        add("--start", **xy, **each, help=f"{start}. Repeat it for several robots")
        add("--goal", **xy, **each, help=f"{goal}. With several robots, give one for each")
    else:
        add("--start", **xy, help=start)
        add("--goal", **xy, action=_NextGoal, help=f"{goal}. Repeat it to visit several in turn")
    if name == "plan":
        add("--best-order", action="store_true", help="visit the goals in the quickest order")
    yaw: dict[str, Any] = {"type": float, "metavar": "YAW", **each}
    add("--start-yaw", **yaw, help="the heading that the robot starts on")
    add("--goal-yaw", **yaw, help="the heading to end on")
    add("--keepout", metavar="MASK.yaml", help="a Nav2 keep-out mask")
    if name != "plan":
        add("--target", **xy, help="stop where this is found; a text grid's F by default")
        zones = "cover only this polygon; repeat the flag for several"
        add("--zone", type=float, nargs="+", action="append", metavar="X Y", help=zones)
    if name not in ("plan", "simulate"):
        add("--covered", metavar="GRID.yaml", help="skip the floor that is occupied in this map")
    if name == "cover":
        add("--save-covered", type=_path, metavar="GRID.yaml", help="for a later --covered")
    if name == "compare":
        everything = "all searches if there is a goal, else all coverage algorithms"
        add(
            "--algorithms",
            nargs="+",
            action="extend",
            metavar="NAME",
            help=f"by default, {everything}",
        )
        add("--output", type=_path, metavar="FILE", help="the table, as .json or .csv")
    elif name == "simulate":
        add("--output", type=_path, metavar="FILE", help="the true track, as .json or .csv")
    else:
        add("--output", type=_path, metavar="FILE", help="the plan, as .json or .csv")
    image = Path("demo.png") if name == "demo" else None
    add("--image", type=_path, default=image, metavar="FILE", help=".png, .svg, or .gif to animate")


def _add_simulation(command: argparse.ArgumentParser) -> None:
    group = command.add_argument_group("simulation")
    add = group.add_argument
    places = "visit these places of the rooms file in turn, or all of them"
    add("--patrol", nargs="*", action="extend", metavar="NAME", help=places)
    add("--laps", type=int, metavar="N", help="how often to drive the patrol (default: 1)")
    add("--best-order", action="store_true", help="patrol the places in the quickest order")
    add(
        "--faults", nargs="+", action="extend", dest="fault_names", metavar="NAME", help=FAULT_NAMES
    )
    box = ("X0", "Y0", "X1", "Y1")
    add(
        "--obstacle",
        type=float,
        nargs=4,
        action="extend",
        dest="obstacles",
        metavar=box,
        help="a box that the map lacks; repeat the flag for several",
    )
    add(
        "--thing",
        nargs=5,
        action="append",
        metavar=("KIND", *box),
        help=f"a box where the world differs from the map: {', '.join(KINDS)}; repeat for several",
    )
    add("--report-image", type=_path, metavar="FILE", help="the report, as .png or .svg")
    add("--unknown", action="store_true", help="begin with no map, and build one from the scans")
    for name in SIMULATOR_FLAGS:
        _add_option(group, name, SimulatorOptions.declared()[name])
    _add_option(group, "tool_delay", MissionOptions.declared()["tool_delay"])


def _add_settings(command: argparse.ArgumentParser, name: str) -> None:
    group = command.add_argument_group("settings", "Lengths are metres and angles radians.")
    _add_robot(group, name in TEAM_COMMANDS)
    if name == "compare":
        command.set_defaults(algorithm=None)
    else:
        kind: Any = {"plan": "search", "cover": "coverage"}.get(name)
        default = {
            "plan": "bfs, or hybrid_astar for a robot that is not round",
            "simulate": "astar with --goal; explore with --target and --sensing-range; else sweep",
        }.get(name, "sweep")
        choices = " or ".join(algorithm_names(kind))
        group.add_argument("--algorithm", metavar="NAME", help=f"{choices} (default: {default})")
    for setting, option in Settings.declared().items():
        if setting != "algorithm":
            _add_option(group, setting, option)


def _add_robot(group: Any, is_for_team: bool = False) -> None:
    names = ", ".join(sorted(file.stem for file in robots_folder().glob("*.yaml")))
    text = f"one of {names}, or a ROS parameter file. The other flags override it"
    if is_for_team:
        text += ". Give it once for all robots, or once for each --start"
    action = _ForEachRobot if is_for_team else _Once
    group.add_argument("--robot", action=action, metavar="NAME_OR_FILE", help=text)


def _add_option(group: Any, name: str, option: Option) -> None:
    """A flag for a declared value. It is None unless given, so that `--robot` can supply it."""
    flag = "--" + name.replace("_", "-")
    if isinstance(option.default, bool):
        group.add_argument(flag, action=_SwitchOnce, help=option.doc)
    elif isinstance(option.default, tuple):
        group.add_argument(flag, nargs="+", action="extend", metavar="NAME", help=option.doc)
    else:
        word = {"footprint": "CORNERS", "rooms_file": "FILE"}.get(name, "NAME")
        group.add_argument(
            flag,
            type=_number_or_word if option.span else str,
            metavar="N" if option.span else word,
            help=f"{option.doc}. Give {option.allowed} (default: {option.default})",
        )


def _number_or_word(text: str) -> float | str:
    """A word is left for `Settings` to take, or to refuse with the values allowed."""
    try:
        return float(text)
    except ValueError:
        return text


def _path(text: str) -> Path:
    return Path(os.path.expanduser(text))
