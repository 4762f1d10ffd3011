"""RViz's frame rate while the demo covers a large map, beside that of the bare map.

It needs a display and Mesa, whose HUD counts the frames.
"""

import os
import tempfile
from pathlib import Path

import numpy as np
import yaml
from ament_index_python.packages import get_package_prefix

from bfsdfs_planner import algorithm_names
from bfsdfs_planner.planning.request import World
from bfsdfs_planner.ros.rviz.opener import fitted_config

from .cases import few_cases
from .common import heading, parser, print_machine, row
from .harness.probe import RobotProbe
from .on_ros import NODE, running

RVIZ = str(Path(get_package_prefix("rviz2"), "lib", "rviz2", "rviz2"))
DRAWN = 2  # times that RViz draws its scene for each frame that it counts
WARM_UP, SPAN = 20, 12  # seconds


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def measure(probe: RobotProbe, config: dict) -> tuple[float, float]:
    """Frames a second, and RViz's milliseconds of CPU time for each."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "view.rviz")
        file.write_text(yaml.safe_dump(config))
        hud = ["GALLIUM_HUD=fps", "GALLIUM_HUD_VISIBLE=false", "GALLIUM_HUD_PERIOD=1"]
        with running("env", *hud, f"GALLIUM_HUD_DUMP_DIR={folder}", RVIZ, "-d", str(file)) as rviz:
            probe.idle(WARM_UP)
            before = cpu_seconds(rviz.pid)
            probe.idle(SPAN)
            busy = (cpu_seconds(rviz.pid) - before) / SPAN
        rate = float(np.loadtxt(Path(folder, "fps"))[1 - SPAN :].mean()) / DRAWN
    return rate, 1e3 * busy / rate


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--map", help="by default aws_hospital, or without DATA the house")
    arguments.add_argument("--algorithms", nargs="+", default=algorithm_names("coverage"))
    given = arguments.parse_args()
    case = few_cases(given.data, [given.map] if given.map else None, ["aws_hospital"])[0]
    whole, bare = (fitted_config(World(case.load())) for _ in range(2))
    del bare["Visualization Manager"]["Displays"][1:]

    print_machine()
    heading(f"On {case.name}", "Frames a second", "Of the bare map's", "CPU time a frame")
    demo = ("ros2", "launch", NODE, "demo.launch.py", "rviz:=false")
    with case.file() as file, running(*demo, f"map:={file}"):
        probe = RobotProbe()
        bare_rate, cost = measure(probe, bare)
        row("The bare map", f"{bare_rate:.1f}", "", f"{cost:.0f} ms")
        for algorithm in given.algorithms:
            assert probe.set(NODE, algorithm=algorithm).successful
            assert probe.call(f"{NODE}/hand_over").success
            rate, cost = measure(probe, whole)
            row(f"`{algorithm}`", f"{rate:.1f}", f"{rate / bare_rate:.2f}", f"{cost:.0f} ms")
        probe.close()


if __name__ == "__main__":
    main()
