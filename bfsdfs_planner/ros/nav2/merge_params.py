"""The `merge_nav2_params` command, which adds config/nav2_additions.yaml to a Nav2 file."""

import argparse
import sys
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from ament_index_python.packages import get_package_share_directory

from ...errors import InvalidInput
from ...support.files import write_files

Table = dict[str, Any]


class PluginList(NamedTuple):
    key: str
    usual_name: str  # by which our behaviour trees ask for the user's own
    default_name: str  # of the one plug-in that Nav2 loads if the file has no such list
    default_plugin: str


PLUGIN_LISTS = (
    PluginList("controller_plugins", "FollowPath", "FollowPath", "dwb_core::DWBLocalPlanner"),
    PluginList(
        "goal_checker_plugins",
        "general_goal_checker",
        "goal_checker",
        "nav2_controller::SimpleGoalChecker",
    ),
)


def merged(theirs: Any, additions: Table) -> Table:
    """Their parameters with our additions. Their own plug-ins stay, with their settings."""
    result, additions = deepcopy(theirs), deepcopy(additions)
    nodes = _nodes(result)
    server = nodes["controller_server"]["ros__parameters"]
    ours = additions["controller_server"]["ros__parameters"]
    for key, usual_name, default_name, default_plugin in PLUGIN_LISTS:
        names = server.get(key, [default_name if default_name in server else usual_name])
        if names == [default_name] and isinstance(server.get(default_name), dict):
            server[default_name].setdefault("plugin", default_plugin)
        if not isinstance(names, list) or not names:
            raise InvalidInput(f"{key} must be a list of names, such as [{usual_name}]")
        first = usual_name if usual_name in names else names[0]
        if first in server:
            server[usual_name] = deepcopy(server[first])
            ours.pop(usual_name, None)
        elif usual_name not in ours:  # in a longer list, Nav2 no longer supplies a default
            raise InvalidInput(f"controller_server has no section {first} that names its plugin")
        ours[key] = list(dict.fromkeys([*names, *ours[key]]))
    _update(nodes, additions)
    return dict(result)


def _nodes(table: Any) -> Table:
    """The table that has a key for each node. It may lie inside a namespace."""
    while isinstance(table, dict):
        server = table.get("controller_server")
        if isinstance(server, dict) and isinstance(server.get("ros__parameters"), dict):
            return table
        table = next(iter(table.values())) if len(table) == 1 else None
    raise InvalidInput("it has no parameters for controller_server; give Nav2's parameter file")


def _update(table: Table, additions: Table) -> None:
    for key, value in additions.items():
        if isinstance(value, dict) and isinstance(table.get(key), dict):
            _update(table[key], value)
        else:
            table[key] = value


def merge_files(source: Path, output: Path) -> None:
    additions = Path(get_package_share_directory("bfsdfs_planner"), "config", "nav2_additions.yaml")
    try:
        result = merged(yaml.safe_load(source.read_bytes()), yaml.safe_load(additions.read_bytes()))
    except (OSError, yaml.YAMLError, InvalidInput) as error:
        raise InvalidInput(f"cannot use {source}: {error}") from None
    if output.exists() and output.samefile(source):
        raise InvalidInput(f"{output} would lose its comments; choose another name for the result")
    write_files({output: yaml.safe_dump(result, sort_keys=False, allow_unicode=True).encode()})


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="merge_nav2_params",
        description="Copy your Nav2 parameters, and add what bfsdfs_planner needs.",
    )
    parser.add_argument("source", type=Path, help="your Nav2 parameter file")
    parser.add_argument("output", type=Path, help="the file to write, and then to give to Nav2")
    arguments = parser.parse_args()
    try:
        merge_files(arguments.source, arguments.output)
    except InvalidInput as error:
        print("merge_nav2_params:", " ".join(str(error).split()), file=sys.stderr)
        return 2
    print(f"Wrote {arguments.output}")
    return 0
