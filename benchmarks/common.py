"""What the benchmarks share."""

import argparse
import platform
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from bfsdfs_planner import GridMap, Settings, load_map

ROOT = Path(__file__).resolve().parent.parent
JUDGED = {"robot_radius": 0.17, "safety_margin": 0.0, "tool_width": 0.3}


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
    made.add_argument(
        "data",
        type=Path,
        nargs="?",
        help="the folder of public maps (docs/benchmarks.md); without it, our own maps are used",
    )
    return made


def shaped_robots() -> dict[str, dict[str, Any]]:
    """The settings of the mower, the scrubber and the car."""
    return yaml.safe_load((ROOT / "benchmarks" / "judges" / "robots.yaml").read_text())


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
