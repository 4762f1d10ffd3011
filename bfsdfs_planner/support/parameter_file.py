"""Reads ROS 2 parameter files without ROS, for the launch files and the command line."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import yaml

from ..errors import InvalidSetting

PLANNER_NODE = "bfsdfs_planner"
# The words that ROS takes for true and false.
TRUE = ("y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON")
FALSE = ("n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF")


@dataclass(frozen=True)
class Section:
    """The `ros__parameters` under one key, such as /**, /mission or /r1/mission."""

    key: str
    values: dict[str, Any]

    def is_for(self, node: str, namespace: str | None = None) -> bool:
        """As in Nav2's launch files, a node's bare name holds in every namespace.

        With no namespace given, a key for any namespace will do.
        """
        if namespace is None:
            return self.key.rpartition("/")[2] in (node, "*", "**")
        return self.key == f"/{node}" or self.is_read_by_ros(node, namespace)

    def is_read_by_ros(self, node: str, namespace: str) -> bool:
        pattern = re.escape(self.key).replace(r"/\*\*", r"(/\w+)*").replace(r"/\*", r"/\w+")
        return re.fullmatch(pattern, _joined(namespace, node)) is not None


def robot_file(robot: str, folder: str | PathLike[str]) -> Path:
    """The parameter file of one of the robots in a folder, or else the file that is named."""
    ready = {file.stem: file for file in sorted(Path(folder).glob("*.yaml"))}
    file = ready.get(robot, Path(robot).expanduser())
    if not file.is_file():
        raise InvalidSetting(f"robot must be {', '.join(ready)} or a parameter file, not {robot!r}")
    return file


def parameters_for(
    path: str | PathLike[str], node: str = PLANNER_NODE, namespace: str | None = None
) -> dict[str, Any]:
    """What a file gives one node. It is refused if it has no section for that node."""
    sections = read_sections(path)
    own = [section for section in sections if section.is_for(node, namespace)]
    if not own:
        keys = ", ".join(section.key for section in sections)
        raise InvalidSetting(f"{path} has parameters for {keys}, but none for /** or {node}")
    namespaces = {section.key.rpartition("/")[0] for section in own} - {"", "/*", "/**"}
    if namespace is None and len(namespaces) > 1:
        raise InvalidSetting(f"{path} describes several robots: {', '.join(sorted(namespaces))}")
    return merged(own)


def merged(sections: list[Section]) -> dict[str, Any]:
    """A later section wins, as in ROS. One that names a namespace wins over all that do not."""
    ordered = sorted(sections, key=lambda section: bool(re.match(r"/\w+/", section.key)))
    return {name: value for section in ordered for name, value in section.values.items()}


def read_sections(path: str | PathLike[str]) -> list[Section]:
    try:
        tree = yaml.compose(Path(path).expanduser().read_bytes(), yaml.BaseLoader)
        sections = list(_sections("", tree))
    except OSError as error:
        raise InvalidSetting(f"cannot read {path}: {error.strerror}") from None
    except (yaml.YAMLError, InvalidSetting, RecursionError) as error:
        raise InvalidSetting(f"cannot read {path}: {' '.join(str(error).split())}") from None
    return sections


def _sections(key: str, tree: yaml.Node | None) -> Iterator[Section]:
    """A key may come twice, as in ROBOTIS's files. Loading the file as a dict would drop one."""
    if not (isinstance(tree, yaml.MappingNode) and tree.value):
        culprit = f"{key.rpartition('/')[2]} is not" if key else "nothing is"
        raise InvalidSetting(f"{culprit} under a node's name, or /**, and then ros__parameters")
    for name, below in tree.value:
        if name.value == "ros__parameters" and key:
            yield Section(key, dict(_values("", below)))
        else:
            yield from _sections(_joined(key, str(name.value)), below)


def _values(name: str, tree: yaml.Node) -> Iterator[tuple[str, Any]]:
    if isinstance(tree, yaml.MappingNode):
        for key, below in tree.value:
            yield from _values(f"{name}.{key.value}".lstrip("."), below)
    elif not name:
        raise InvalidSetting("ros__parameters must have lines of the form name: value under it")
    elif isinstance(tree, yaml.SequenceNode):
        yield name, [_scalar(name, item) for item in tree.value]
    else:
        yield name, _scalar(name, tree)


def _scalar(name: str, tree: yaml.Node) -> Any:
    """ROS reads 5e-2 as a number, which PyYAML does not."""
    if not isinstance(tree, yaml.ScalarNode):
        raise InvalidSetting(f"{name} has a list inside a list; ROS needs quotes round that")
    if tree.style:  # it is in quotes
        return tree.value
    if tree.value in TRUE + FALSE:
        return tree.value in TRUE
    for number in (int, float):
        with suppress(ValueError):
            return number(tree.value)
    return tree.value


def _joined(*names: str) -> str:
    return "".join(f"/{name.strip('/')}" for name in names if name.strip("/"))
