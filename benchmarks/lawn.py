"""A mower covers a GeoJSON lawn with no scanner, an RTK pose, and gaps in its fix.

The simulated ground is open all round, so nothing but the mower keeps it on the lawn.
"""

import argparse
import json
import math
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from shapely.geometry import LineString, Point, Polygon
from shapely.prepared import prep

from bfsdfs_planner import GridMap, load_map
from bfsdfs_planner.maps.datum import Datum
from bfsdfs_planner.mission.report import Report
from bfsdfs_planner.planning.request import Request, World
from bfsdfs_planner.sim.options import SimulatorOptions
from bfsdfs_planner.sim.simulator import Simulator
from bfsdfs_planner.sim.trial import Trial

from .common import heading, print_machine, robot_settings, row
from .judges import judge_body
from .truth import Truth, draw_track, gaps_to_box

MOWER = robot_settings("robots/mower.yaml", algorithm="sweep", by_room=False)
DATUM = (48.1, 11.6)
METRES_A_DEGREE = 111_200 * np.array([math.cos(math.radians(DATUM[0])), 1])  # near enough to draw

# A border with a bay for the house, and holes for a pond and a shed. It is scaled to the area.
SHAPE = [
    [(0, 0), (52, 3), (55, 30), (40, 46), (22, 44), (23, 32), (8, 31), (7, 43), (-3, 42)],
    [
        (36 + 4 * math.cos(n * math.tau / 12), 18 + 3 * math.sin(n * math.tau / 12))
        for n in range(12)
    ],
    [(10, 10), (15, 11), (14.4, 14), (9.4, 13)],
]
START = (24, 8)
EDGE = 0.3  # metres along the border that the blade can't reach, as the body keeps its margin
TIME_LIMIT = 100  # seconds for each m²


@dataclass(frozen=True)
class Result:
    report: Report
    covered: float  # the share of the whole lawn, by the true track
    covered_inside: float  # the same without its edge
    least_gap: float  # metres from the body to the border; 0 if it has touched or crossed it


def make_lawn(area: float) -> tuple[GridMap, list[np.ndarray], tuple[float, float, float]]:
    """Its map as read from GeoJSON, its border and holes in the map's frame, and a start."""
    scale = math.sqrt(area / Polygon(SHAPE[0], SHAPE[1:]).area)
    rings = [DATUM[::-1] + scale * np.array([*ring, ring[0]]) / METRES_A_DEGREE for ring in SHAPE]
    geometry = {"type": "Polygon", "coordinates": [ring.tolist() for ring in rings]}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "lawn.geojson")
        file.write_text(json.dumps({"type": "Feature", "properties": {}, "geometry": geometry}))
        grid_map = load_map(file, datum=DATUM)
    start = (scale * START[0], scale * START[1], 0.0)
    return grid_map, [Datum.of(DATUM).to_metres(ring) for ring in rings], start


def least_gap(track: np.ndarray, rings: list[np.ndarray]) -> float:
    """Two polygons are nearest at a corner of one of them. The mower's is a rectangle."""
    outline, places = MOWER.robot.outline, track[:, :2] @ (1, 1j)
    lawn, body = Polygon(rings[0], rings[1:]), (*outline.min(axis=0), *outline.max(axis=0))
    least = math.inf
    for corner in np.vstack(rings) @ (1, 1j):
        seen = (corner - places) * np.exp(-1j * track[:, 2])
        least = min(least, gaps_to_box(np.column_stack([seen.real, seen.imag]), body).min())
    for way_of_corner in judge_body.placed(outline, track).swapaxes(0, 1):
        least = min(least, lawn.boundary.distance(LineString(way_of_corner)))
    return float(least)


def mow(area: float, seed: int = 0, picture: Path | None = None) -> Result:
    lawn, rings, start = make_lawn(area)
    ground = GridMap(np.zeros_like(lawn.cells), lawn.resolution, lawn.origin)
    options = SimulatorOptions.of(MOWER, scanner="none", faults="fix_gaps", seed=seed)
    trial = Trial(World(lawn), Simulator(ground, start, options))
    trial.mission.start(Request(MOWER))
    trial.run(TIME_LIMIT * area)
    if trial.mission.is_active:
        trial.mission.cancel()
    track, truth = np.array(trial.track), Truth(lawn, start, MOWER)
    missed = truth.missed(MOWER.robot.tool_at(track), trial.tool)
    if picture:
        draw_track(picture, lawn, track[::5], missed)
    inside = prep(Polygon(rings[0], rings[1:]).buffer(-EDGE))
    missed_inside = truth.sample_area * sum(inside.contains(Point(each)) for each in missed)
    return Result(
        trial.mission.report,
        covered=1 - len(missed) / len(truth.floor),
        covered_inside=1 - missed_inside / inside.context.area,
        least_gap=least_gap(track, rings),
    )


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--area", type=float, default=2000, help="in m²")
    arguments.add_argument("--seeds", type=int, nargs="+", default=[0])
    arguments.add_argument("--picture", type=Path, metavar="FILE", help="of the last run")
    given = arguments.parse_args()
    print_machine()
    heading(
        "Lawn",
        "Seed",
        "Outcome",
        "Truly covered",
        "Reported",
        "Without the edge",
        "Least gap to the border",
        "Time",
        "Waiting",
    )
    for seed in given.seeds:
        result = mow(given.area, seed, given.picture)
        report = result.report
        row(
            f"{given.area:,.0f} m²",
            seed,
            report.outcome if report.outcome == "complete" else report.message,
            f"{result.covered:.1%}",
            f"{report.floor_coverage:.1%}",
            f"{result.covered_inside:.2%}",
            f"{100 * result.least_gap:.1f} cm",
            f"{report.seconds['total'] / 3600:.1f} h",
            f"{report.seconds['waiting'] / report.seconds['total']:.0%}",
        )


if __name__ == "__main__":
    main()
