"""The maps that the benchmarks run on: the public ones if their folder is given, else our own."""

import csv
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from bfsdfs_planner import GridMap, load_map, load_scene, save_map

from .generated import make_blocks, make_home

BUNDLED = ("house", "room", "maze")
HOME_SEEDS = {"home_0": 0, "home_1": 1}  # the first lies along the axes, and the second is turned
OWN_DEFAULTS = ["house", *HOME_SEEDS]


@dataclass(frozen=True)
class Case:
    name: str
    source: Path | GridMap
    start: tuple[float, float]
    reference: dict[str, str] = field(default_factory=dict)  # its row of coverage_reference.tsv

    def load(self) -> GridMap:
        return load_map(self.source) if isinstance(self.source, Path) else self.source

    @contextmanager
    def file(self) -> Iterator[Path]:
        """The map's YAML file, for another process to read."""
        if isinstance(self.source, Path):
            yield self.source.resolve()
            return
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "map.yaml")
            save_map(self.source, file)
            yield file


def cases(data: Path | None, names: list[str] | None = None) -> list[Case]:
    """The named maps. With no names, all the public maps, or ours if there is no such folder."""
    public = _public_cases(data) if data else {}
    chosen = names or list(public) or OWN_DEFAULTS
    known = [*BUNDLED, *HOME_SEEDS, *public]
    for name in chosen:
        if name not in known:
            raise SystemExit(f"no map is called {name}; choose from {', '.join(known)}")
    return [public.get(name) or _own_case(name) for name in known if name in chosen]


def few_cases(data: Path | None, names: list[str] | None, public_names: list[str]) -> list[Case]:
    """For a slow benchmark: with no names, only some public maps, or only the bundled house."""
    return cases(data, names or (public_names if data else ["house"]))


def large_crossing(data: Path | None) -> tuple[Case, tuple[float, float]]:
    """A map of 1.7 million cells with a start in one corner, and a goal in the opposite one."""
    if data:
        warehouse = cases(data, ["nav2_warehouse"])[0]
        return Case(warehouse.name, warehouse.source, (-13.0, -23.0)), (13.0, 23.0)
    return Case("blocks", make_blocks(1300, 50, 0.03), (1.0, 1.0)), (38.0, 38.0)


def _public_cases(data: Path) -> dict[str, Case]:
    found = {}
    with (data / "maps" / "coverage_reference.tsv").open() as table:
        for row in csv.DictReader(table, delimiter="\t"):
            name = row["map"].split("/")[0]
            start = (float(row["start_x"]), float(row["start_y"]))
            found[name] = Case(name, data / "maps" / row["map"], start, row)
    return found


def _own_case(name: str) -> Case:
    if name in HOME_SEEDS:
        return Case(name, *make_home(HOME_SEEDS[name], 0.05))
    scene = load_scene(name)
    return Case(name, scene.grid_map, scene.start)
