"""How long a fleet takes to drive a whole large floor, over an even share of one robot's time.

That time is taken twice: from its plan, and as it drives alone with the same faults.
"""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from bfsdfs_planner import GridMap, Planner, Settings
from bfsdfs_planner.planning.request import Request, World
from bfsdfs_planner.sim.fleet import FleetTrial
from bfsdfs_planner.sim.fleet_run import Entrant, new_trials
from bfsdfs_planner.sim.options import SimulatorOptions

from .cases import few_cases
from .common import heading, parser, print_machine, robot_settings, row
from .truth import Truth, draw_track

DOCK_SPACING = 0.9  # metres between the starts


def starts_round(grid_map: GridMap, settings: Settings, dock: tuple, count: int) -> list[tuple]:
    """As near to one place as the robots can stand."""
    grid = Planner(grid_map, settings).coverage_grid(dock)
    places = grid.cspace.frame.to_metres(np.argwhere(grid.region)[:, ::-1])
    starts = []
    for _ in range(count):
        starts.append((*places[np.hypot(*(places - dock).T).argmin()].tolist(), 0.0))
        places = places[np.hypot(*(places - starts[-1][:2]).T) > DOCK_SPACING]
    return starts


def drive(grid_map: GridMap, settings: Settings, starts: list[tuple], faults: str) -> FleetTrial:
    options = SimulatorOptions.of(settings, faults=faults, scanner="lds01")
    entrants = [Entrant(Request(settings), start, options) for start in starts]
    fleet = FleetTrial(new_trials(World(grid_map), entrants), [Request(settings)] * len(starts))
    fleet.coordinator.start()
    fleet.finish()
    return fleet


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--maps", nargs="+")
    arguments.add_argument("--robots", type=int, nargs="+", default=[2, 4, 8])
    arguments.add_argument("--faults", default="drift,people")
    arguments.add_argument("--pictures", type=Path, help="a folder for the tracks")
    given = arguments.parse_args()
    settings = replace(robot_settings("robots/turtlebot4.yaml"), algorithm="sweep", by_room=False)
    print_machine()
    heading(
        *("Map", "Robots", "Outcome", "Time", "Over an even share: driven", "planned"),
        *("Truly covered", "Reported", "Collisions", "Manoeuvres", "kB/s a robot"),
    )
    for case in few_cases(given.data, given.maps, ["nobleo_basement", "nav2_depot"]):
        grid_map = case.load()
        planned = Planner(grid_map, settings).cover(case.start).metrics.estimated_time
        truth = Truth(grid_map, case.start, settings)
        for count in [1, *given.robots]:
            starts = starts_round(grid_map, settings, case.start, count)
            fleet = drive(grid_map, settings, starts, given.faults)
            report, seconds = fleet.coordinator.report, fleet.coordinator.report.seconds["total"]
            if count == 1:
                alone = seconds
            covered = np.any([truth.covered(t.track, t.tool_works) for t in fleet.trials], axis=0)
            row(
                *(case.name, count, report.outcome, f"{seconds:.0f} s"),
                *(f"{seconds * count / each:.2f}" for each in (alone, planned)),
                *(f"{covered.mean():.1%}", f"{report.coverage:.1%}", fleet.collisions),
                fleet.coordinator.traffic.manoeuvres.count,
                f"{max(fleet.network.bytes.values()) / fleet.time / 1000:.1f}",
            )
            if given.pictures:
                tracks = np.vstack([[*t.track, (math.nan,) * 3] for t in fleet.trials])
                file = given.pictures / f"{case.name}_{count}.png"
                draw_track(file, grid_map, tracks, np.empty((0, 2)))


if __name__ == "__main__":
    main()
