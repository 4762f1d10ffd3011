"""What the benchmarks share."""

import argparse
import csv
import importlib.util
import platform
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from bfsdfs_planner import GridMap, Settings, load_map

ROOT = Path(__file__).parent.parent
JUDGED = {"robot_radius": 0.17, "safety_margin": 0.0, "tool_width": 0.3}


@dataclass(frozen=True)
class Case:
    name: str
    file: Path
    start: tuple[float, float]
    row: dict[str, str]

    def load(self) -> GridMap:
        return load_map(self.file)


def load_image_map(image: Path, resolution: float) -> GridMap:
    """A map that comes as a bare image, read as a user would: with an ordinary YAML file."""
    keys = {
        "image": str(image.resolve()),
        "resolution": resolution,
        "origin": [0, 0, 0],
        "negate": 0,
        "occupied_thresh": 0.65,
        "free_thresh": 0.196,
    }
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "map.yaml")
        file.write_text(yaml.safe_dump(keys))
        return load_map(file)


def parser(description: str) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description)
    made.add_argument("data", type=Path, help="a folder with maps/, movingai/ and judge.py")
    return made


def cases(data: Path, names: list[str] | None = None) -> list[Case]:
    """The maps that maps/coverage_reference.tsv lists, with their starts."""
    with (data / "maps" / "coverage_reference.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    found = [
        Case(
            row["map"].split("/")[0],
            data / "maps" / row["map"],
            (float(row["start_x"]), float(row["start_y"])),
            row,
        )
        for row in rows
    ]
    return [case for case in found if not names or case.name in names]


def load_judge(data: Path) -> Any:
    if "judge" not in sys.modules:
        spec = importlib.util.spec_from_file_location("judge", data / "judge.py")
        sys.modules["judge"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["judge"])
    return sys.modules["judge"]


def judged(
    data: Path, grid_map: GridMap, poses: Any, working: Any, settings: Settings
) -> dict[str, Any]:
    """The score from judge.py, which shares no code with the planner."""
    judge = load_judge(data)
    floor = judge.Map(grid_map.cells == 0, grid_map.resolution, grid_map.origin)
    plan = {"poses": poses, "working": working}
    return judge.score(floor, plan, tuple(poses[0][:2]), settings.robot_radius, settings.tool_width)


def robot_settings(file: str = "robot.yaml", **changes: Any) -> Settings:
    given = yaml.safe_load((ROOT / "config" / file).read_text())["/**"]["ros__parameters"]
    return Settings(
        **{name: given[name] for name in Settings.declared() if name in given} | changes
    )


def geometric_mean(values: list[float]) -> float:
    return float(np.exp(np.mean(np.log(values))))


def heading(*columns: str) -> None:
    """Begin a Markdown table."""
    print()
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_machine() -> None:
    print(f"{platform.machine()}, Python {platform.python_version()}, numpy {np.__version__}")


def memory(pid: int | str, field: str = "VmRSS") -> float:
    """In MB. VmHWM is the peak."""
    return int(Path(f"/proc/{pid}/status").read_text().split(field + ":")[1].split()[0]) / 1024
