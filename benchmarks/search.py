"""Our searches and their peers, in one process, on the same queries, with every answer checked."""

import gc
import time
import tracemalloc
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy import ndimage

from bfsdfs_planner import GridMap, NoValidPath, Plan, Planner, Settings, load_map

from . import peers
from .cases import cases, large_crossing
from .common import geometric_mean, heading, parser, print_machine, row
from .generated import make_blocks

PUBLIC_MAPS = ["maze512-8-0", "32room_000", "random512-10-0", "Berlin_0_1024"]
QUERIES = 20  # on each map
POINT = {"robot_radius": 0, "safety_margin": 0}


@dataclass(frozen=True)
class Race:
    name: str
    settings: Settings
    peers: dict[str, Callable]


RACES = [
    Race(
        "`bfs`",
        Settings(algorithm="bfs", **POINT),
        {"SciPy BFS": peers.scipy_bfs, "w9 BFS": peers.w9_bfs},
    ),
    Race(
        "`dijkstra`",
        Settings(algorithm="dijkstra", **POINT),
        {"SciPy Dijkstra": peers.scipy_dijkstra},
    ),
    Race(
        "`astar`",
        Settings(algorithm="astar", **POINT),
        {"w9 A*": peers.w9_astar, "tcod": peers.tcod_astar, "networkx A*": peers.networkx_astar},
    ),
    Race("`jps`", Settings(algorithm="jps", **POINT), {"w9 A*": peers.w9_astar}),
    Race(
        "`astar`, weighted, four moves",
        Settings(algorithm="astar", connectivity="four", map_type="costmap", wall_cost=9, **POINT),
        {"pyastar2d": peers.pyastar, "w9 A*": peers.w9_astar, "tcod": peers.tcod_astar},
    ),
]


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The least time of some runs, in ms, and the result."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        result = work()
        times.append(1e3 * (time.perf_counter() - began))
    return min(times), result


def scenario(data: Path, name: str) -> tuple[GridMap, np.ndarray, np.ndarray]:
    """The map, each query's start and goal cell, and its optimal length."""
    grid_map = load_map(data / "movingai" / f"{name}.map")
    table = np.loadtxt(data / "movingai" / f"{name}.map.scen", skiprows=1, usecols=range(4, 9))
    ends = table[:, :4].astype(int).reshape(-1, 2, 2)
    ends[..., 1] = len(grid_map.cells) - 1 - ends[..., 1]
    return grid_map, ends, table[:, 4]


def race_maps(data: Path | None) -> dict[str, tuple[GridMap, list]]:
    """Each map, with cells of 1 m, and the start and goal cells of its longest queries."""
    maps = {}
    if data:
        for name in PUBLIC_MAPS:
            grid_map, ends, lengths = scenario(data, name)
            maps[name] = grid_map, ends[np.argsort(lengths)[-QUERIES:]].tolist()
        return maps
    own = {case.name: case.load() for case in cases(None, ["maze", "home_1"])}
    for name, grid_map in (own | {"blocks": make_blocks(512)}).items():
        parts, _ = ndimage.label(grid_map.cells == 0)
        cells = np.argwhere(parts == np.bincount(parts[parts > 0]).argmax())[:, ::-1]
        ends = np.random.default_rng(0).choice(cells, (10 * QUERIES, 2))
        distances = np.hypot(*(ends[:, 1] - ends[:, 0]).T)
        maps[name] = GridMap(grid_map.cells, 1), ends[np.argsort(distances)[-QUERIES:]].tolist()
    return maps


def cost_of(answer: Any, weights: np.ndarray, ends: list) -> float:
    """The cost of a path, or infinity if it breaks a rule."""
    if isinstance(answer, Plan):
        bends = np.flatnonzero(np.abs(np.diff(answer.poses[:, 2])) > 1e-6) + 1
        corners = answer.poses[[0, *bends, -1], :2].astype(int)
        legs = np.diff(corners, axis=0)
        answer = np.vstack(
            [corners[:1], np.sign(legs).repeat(np.abs(legs).max(axis=1), axis=0)]
        ).cumsum(axis=0)
    cells = np.array(answer)
    (x, y), steps = cells.T, np.diff(cells, axis=0)
    beside = weights[y[:-1], x[1:]] + weights[y[1:], x[:-1]]
    if cells[[0, -1]].tolist() != ends or np.abs(steps).max() > 1 or not np.isfinite(beside).all():
        return np.inf
    return float((np.hypot(*steps.T) * weights[y[1:], x[1:]]).sum())


def race_on(race: Race, grid_map: GridMap, queries: list) -> dict[str, tuple[float, float, int]]:
    """For each runner: set-up and mean query time in ms, and how many answers were not optimal."""
    if race.settings.wall_cost:
        values = np.random.default_rng(0).integers(0, 99, grid_map.cells.shape)
        grid_map = GridMap(np.maximum(values, grid_map.cells), 1)

    def ours() -> Callable:
        planner, here = Planner(grid_map, race.settings), np.add(queries[0][0], 0.5)
        planner.plan(here, here)  # builds the graph
        return lambda a, b: planner.plan((a[0] + 0.5, a[1] + 0.5), (b[0] + 0.5, b[1] + 0.5))

    penalty = Planner(grid_map, race.settings).cspace.penalty[1:-1, 1:-1].astype(float)
    weights = np.where(grid_map.cells == 100, np.inf, 1 + race.settings.wall_cost * penalty / 100)
    reference = peers.scipy_dijkstra(weights, race.settings.moves)
    best = [cost_of(reference(*ends), weights, ends) for ends in queries]
    results = {}
    makers = {
        name: partial(peer, weights, race.settings.moves) for name, peer in race.peers.items()
    }
    for name, make in {"ours": ours, **makers}.items():
        set_up, find = timed(make)
        repeats = 1 if name.startswith("networkx") else 3
        runs = [timed(partial(find, *map(tuple, ends)), repeats) for ends in queries]
        costs = [
            cost_of(answer, weights, ends) for (_, answer), ends in zip(runs, queries, strict=True)
        ]
        results[name] = (
            set_up,
            np.mean([ms for ms, _ in runs]),
            int((~np.isclose(costs, best, rtol=1e-5)).sum()),
        )
    return results


def races(data: Path | None, without: list[str]) -> None:
    maps = race_maps(data)
    heading("Ours", "Against", *maps, "Times faster", "Set-up, ms", "Wrong answers")
    for whole in RACES:
        race = Race(
            whole.name,
            whole.settings,
            {k: v for k, v in whole.peers.items() if k.split()[0] not in without},
        )
        results = [race_on(race, grid_map, queries) for grid_map, queries in maps.values()]
        for runner in results[0]:
            set_up, times, wrong = zip(*(result[runner] for result in results), strict=True)
            ratios = [ms / result["ours"][1] for ms, result in zip(times, results, strict=True)]
            tail = f"{geometric_mean(set_up):.0f}", f"{sum(wrong)} of {QUERIES * len(maps)}"
            if runner == "ours":
                row(race.name, "", *(f"{ms:.2f} ms" for ms in times), "", *tail)
            else:
                row(
                    "",
                    runner,
                    *(f"{ratio:.1f}x" for ratio in ratios),
                    f"**{geometric_mean(ratios):.1f}**",
                    *tail,
                )


def every_query(data: Path) -> None:
    heading("Map", "Queries", "Not optimal: `dijkstra`", "`astar`", "`jps`")
    for file in sorted((data / "movingai").glob("*.map")):
        grid_map, ends, lengths = scenario(data, file.stem)
        wrong = []
        for algorithm in ("dijkstra", "astar", "jps"):
            planner = Planner(grid_map, Settings(algorithm=algorithm))
            found = [planner.plan(*pair + 0.5).length for pair in ends]
            wrong.append((~np.isclose(found, lengths, rtol=1e-5)).sum())
        row(file.stem, len(ends), *wrong)


def large_maps(data: Path | None) -> None:
    heading("Case", "Result")
    if data:
        blocks = load_map(data / "maps" / "nav2_100by100_20" / "100by100_20.yaml")
    else:
        blocks = make_blocks(2000, 40, 0.05)
    free = blocks.cells == 0
    start = blocks.frame.to_metres(np.argwhere(Planner(blocks).cspace.traversable)[0, ::-1] - 1)
    ours, _ = timed(lambda: Planner(blocks).plan(start, start), 5)
    theirs, _ = timed(lambda: ndimage.distance_transform_edt(free), 3)
    row(
        "Preparing 4 million cells",
        f"{ours:.0f} ms; SciPy's distance transform alone takes {theirs / ours:.1f} times as long",
    )

    case, goal = large_crossing(data)
    crossing = Planner(case.load(), Settings(robot_radius=0.17, safety_margin=0))
    ms, plan = timed(lambda: crossing.plan(case.start, goal), 5)
    row(f"`bfs` across `{case.name}`", f"{ms:.1f} ms for {plan.metrics.nodes_expanded:,} nodes")

    cells = np.zeros((4000, 4000), dtype=np.int8)
    cells[:, 3900] = 100
    for name, wall_cost in (("bfs", 0), ("jps", 0), ("astar", 2)):
        gc.collect()
        tracemalloc.start()
        planner = Planner(GridMap(cells), Settings(algorithm=name, wall_cost=wall_cost))
        planner.plan((1, 1), (190, 199))
        peak = tracemalloc.get_traced_memory()[1] / cells.size
        tracemalloc.stop()
        short, _ = timed(partial(planner.plan, (100, 100), (101, 100.5)), 20)
        cut_off, _ = timed(partial(_in_vain, planner, (1, 1), (198, 1)), 20)
        row(
            f"`{name}`, wall_cost {wall_cost}, 16 million cells",
            f"{peak:.1f} bytes a cell at the peak; "
            f"a 1 m query {short:.2f} ms; an unreachable goal {cut_off:.2f} ms",
        )


def _in_vain(planner: Planner, start: tuple, goal: tuple) -> None:
    with suppress(NoValidPath):
        planner.plan(start, goal)
        raise AssertionError("the goal was reached")


def chart(file: Path) -> None:
    """Corner to corner, on square maps with blocks scattered over a fifth of them."""
    sides, times = [64, 128, 256, 512, 1024, 2048], defaultdict(list)
    for side in sides:
        grid_map = make_blocks(side)
        for race in (RACES[0], RACES[2], RACES[3]):
            first = dict([next(iter(race.peers.items()))])
            results = race_on(
                Race(race.name, race.settings, first), grid_map, [[[0, 0], [side - 1, side - 1]]]
            )
            for runner, (_, ms, _) in results.items():
                times[race.name.strip("`") if runner == "ours" else runner, race.name].append(ms)
    figure = Figure(figsize=(7, 4.2), dpi=110, layout="tight")
    axes = figure.add_subplot(
        xscale="log", yscale="log", xlabel="cells in the map", ylabel="ms for a query"
    )
    for index, ((name, _), values) in enumerate(list(times.items())[:5]):
        axes.plot(
            np.square(sides),
            values,
            "o--" if index % 2 else "o-",
            color=f"C{index // 2}",
            label=name,
        )
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(file)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument(
        "--without", nargs="+", default=[], help="peers to leave out, such as networkx"
    )
    arguments.add_argument(
        "--every-query", action="store_true", help="check all queries of all .scen files"
    )
    arguments.add_argument("--chart", type=Path, help="draw time against map size to this file")
    given = arguments.parse_args()
    if given.every_query and not given.data:
        arguments.error("--every-query needs the folder of public maps")
    print_machine()
    races(given.data, given.without)
    large_maps(given.data)
    if given.chart:
        chart(given.chart)
    if given.every_query:
        every_query(given.data)


if __name__ == "__main__":
    main()
