"""Whole missions with no map, on the simulated robot: exploring, sweeping, and finding a fire."""

import numpy as np

from bfsdfs_planner import Settings
from bfsdfs_planner.planning.request import Request, World
from bfsdfs_planner.sim.options import SimulatorOptions
from bfsdfs_planner.sim.simulator import Simulator
from bfsdfs_planner.sim.trial import TICK, Trial

from .cases import few_cases
from .common import heading, parser, print_machine, robot_settings, row
from .exploration import Building, visible_floor
from .judges import judge
from .scores import judge_map
from .truth import Truth

PUBLIC_MAPS = ["house", "nav2_tb3_sandbox", "urjc_lab", "aws_small_house"]
SCAN_RANGE, DETECTOR, FIRES = 3.5, 3.0, 200


def drive(building: Building, settings: Settings, is_unknown: bool) -> Trial:
    options = SimulatorOptions(robot_radius=settings.robot_radius, scan_range=SCAN_RANGE)
    robot = Simulator(building.grid_map, building.start, options)
    trial = Trial(World(building.grid_map), robot, is_unknown=is_unknown)
    trial.mission.start(Request(settings))
    trial.run()
    return trial


def outcome(trial: Trial) -> str:
    return f"{trial.mission.state.value}, {trial.robot.collisions} collisions"


def explore(building: Building) -> None:
    trial = drive(building, Settings(algorithm="explore", robot_radius=0.15), is_unknown=True)
    visible = visible_floor(building, SCAN_RANGE)
    seconds = trial.mission.report.seconds
    standing = 1 - seconds["driving"] / seconds["total"]
    known = trial.mapper.seen[visible].mean()
    row(
        building.name,
        outcome(trial),
        f"{known:.2%}",
        f"{seconds['total']:.0f} s",
        f"{standing:.0%}",
    )


def sweep(building: Building) -> None:
    settings = robot_settings(algorithm="sweep")
    truth = Truth(building.grid_map, building.start, settings)
    mapped, unknown = (drive(building, settings, is_unknown) for is_unknown in (False, True))
    covered = truth.coverage(unknown.track, unknown.tool)
    ratio = unknown.robot.time / mapped.robot.time
    row(building.name, outcome(unknown), f"{covered:.1%}", f"{ratio:.2f}")


def search(building: Building) -> None:
    """A mission can't know of a fire until it sees it, so one run with none serves for all."""
    grid_map = building.grid_map
    floor = judge_map(grid_map)
    reach, settings = (
        DETECTOR / grid_map.resolution,
        Settings(algorithm="explore", sensing_range=DETECTOR),
    )
    fires = Truth(grid_map, building.start, Settings(tool_width=2 * DETECTOR)).floor[:FIRES]

    def times_to_find(trial: Trial) -> np.ndarray:
        eyes, times = floor.to_cells(np.array(trial.track)[::4, :2]), np.full(FIRES, np.nan)
        for index, fire in enumerate(fires):
            near = np.flatnonzero(np.hypot(*(eyes - fire).T) <= reach)
            is_seen = judge.clear_lines(floor.free, eyes[near], fire[None], reach)
            if is_seen.any():
                times[index] = near[is_seen][0] * 4 * TICK
        return times

    runs = [
        drive(building, Settings(algorithm="sweep", tool_width=2 * DETECTOR), is_unknown=False),
        drive(building, settings, is_unknown=False),
        drive(building, settings, is_unknown=True),
    ]
    times = [times_to_find(trial) for trial in runs]
    cells = [f"{np.isfinite(each).sum()} in {np.nanmean(each):.0f} s" for each in times]
    ratio = np.nanmean(times[1]) / np.nanmean(times[0])
    row(building.name, *cells, f"{ratio:.2f}", sum(trial.robot.collisions for trial in runs))


TABLES = {
    "explore": (explore, "Outcome", "Known at the end", "Time", "Of it, standing"),
    "sweep": (sweep, "Outcome", "Covered", "Time over that with the map"),
    "search": (search, "`sweep`, 6 m tool", "`explore`", "With no map", "Ratio", "Collisions"),
}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--maps", nargs="+")
    arguments.add_argument("--tables", nargs="+", default=list(TABLES), choices=list(TABLES))
    given = arguments.parse_args()
    buildings = [
        Building(case.name, case.load(), case.start)
        for case in few_cases(given.data, given.maps, PUBLIC_MAPS)
    ]
    print_machine()
    for name in given.tables:
        measure, *columns = TABLES[name]
        heading("Map", *columns)
        for building in buildings:
            measure(building)


if __name__ == "__main__":
    main()
