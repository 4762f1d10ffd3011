"""The options of a command: its flags, over the parameter file that `--robot` names."""

import difflib
import sys
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from ..errors import InvalidSetting
from ..settings import Settings
from ..support.options import Options
from ..support.parameter_file import PLANNER_NODE, merged, parameters_for, read_sections, robot_file

SomeOptions = TypeVar("SomeOptions", bound=Options)
MISSPELT = 0.85  # how like one of our parameters an unknown name must be, from 0 to 1
FLAGS_ONLY = {"start", "target"}  # a file gives these to the simulator's node, not to a command


def robots_folder() -> Path:
    """`config/robots`: beside the source, or in the `share` folder of pip's or colcon's prefix."""
    parents = Path(__file__).resolve().parents[2:]
    configs = [parents[0] / "config", *(each / "share/bfsdfs_planner/config" for each in parents)]
    return next((each for each in configs if (each / "robots").is_dir()), configs[0]) / "robots"


class Parameters:
    """Gives each kind of options its values, and says which of the file's were not used."""

    def __init__(self, arguments: Namespace) -> None:
        self._flags = vars(arguments)
        self._file = robot_file(arguments.robot, robots_folder()) if arguments.robot else None
        self._sections = read_sections(self._file) if self._file else []
        self._planner_values = parameters_for(self._file) if self._file else {}
        self._known: set[str] = set()
        self._used: set[tuple[str, str]] = set()  # a section's key, and a name in it

    def settings(self, **fixed: Any) -> Settings:
        if self._flags.get("robot_radius") is not None and not self._flags.get("footprint"):
            fixed["footprint"] = ""  # the file's footprint would take the flag's place
        return self.options(Settings, PLANNER_NODE, **fixed)

    def in_file(self, setting: str) -> Any:
        """The file's value for one of the planner's settings, or None."""
        return self._planner_values.get(setting)

    def options(self, kind: type[SomeOptions], node: str, **fixed: Any) -> SomeOptions:
        """`fixed` wins over the flags, and the flags over what the file gives that node."""
        names = kind.declared().keys() - FLAGS_ONLY
        sections = [section for section in self._sections if section.is_for(node)]
        self._known |= names
        self._used |= {(section.key, name) for section in sections for name in names}
        values = {name: value for name, value in merged(sections).items() if name in names}
        in_file = self._checked(kind, values)
        flags = {name: self._flags[name] for name in names if self._flags.get(name) is not None}
        return kind(**(in_file | flags | fixed))

    def _checked(self, kind: type[Options], values: Mapping[str, Any]) -> dict[str, Any]:
        declared = kind.declared()
        try:
            return {name: declared[name].checked(name, value) for name, value in values.items()}
        except InvalidSetting as error:
            raise InvalidSetting(f"{self._file}: {error}") from None

    @property
    def file(self) -> Path | None:
        return self._file

    def report_unused(self) -> None:
        """Refuse a misspelt name, and list the others. Call it when all options have been made."""
        unused = []
        for section in self._sections:
            names = [name for name in section.values if (section.key, name) not in self._used]
            is_read = any(key == section.key for key, _ in self._used)
            if not is_read:
                unused.append(f"all under {section.key}")
                continue
            for name in names:
                for meant in difflib.get_close_matches(name.lower(), self._known, 1, MISSPELT):
                    if meant != name:
                        raise InvalidSetting(f"{self._file}: {name} is no parameter; write {meant}")
            unused += names
        if unused and self._file and self._file.parent != robots_folder():
            listed = ", ".join(dict.fromkeys(unused))
            print(f"bfsdfs: {self._file}: this command has no use for {listed}", file=sys.stderr)


def report_unused(all_parameters: list[Parameters]) -> None:
    """Once for each file, however many robots it describes."""
    for parameters in {each.file: each for each in all_parameters}.values():
        parameters.report_unused()
