"""The coverage algorithms on whole maps and on generated homes, scored by judge.py."""

import time
from pathlib import Path

from bfsdfs_planner import GridMap, Plan, Planner, Settings, algorithm_names

from .cases import cases
from .common import JUDGED, geometric_mean, heading, parser, print_machine, row
from .generated import make_home
from .scores import judged


def cover(grid_map: GridMap, start: tuple, settings: Settings) -> tuple[Plan, float]:
    """The plan, and the CPU seconds that it took with preparing the map."""
    began = time.process_time()
    plan = Planner(grid_map, settings).cover(start)
    return plan, time.process_time() - began


def whole_maps(data: Path | None) -> None:
    names, chosen = algorithm_names("coverage")[::-1], cases(data)
    peers = [peer for peer in ("nobleo", "greedy") if f"{peer}_effort" in chosen[0].reference]
    heading("Map", "m²", *(f"`{name}`" for name in names), *peers)
    efforts, unsafe, disagreement = [], 0, 0.0
    for case in chosen:
        grid_map, cells = case.load(), []
        efforts.append([])
        for name in names:
            plan, seconds = cover(grid_map, case.start, Settings(algorithm=name, **JUDGED))
            score = judged(grid_map, plan.poses, plan.working, plan.settings)
            cells.append(f"{score['coverage']:.1%}, {score['effort']:.2f}, {seconds:.2f} s")
            efforts[-1].append(score["effort"])
            unsafe += not score["safe"]
            disagreement = max(disagreement, abs(score["coverage"] - plan.metrics.coverage))
        for peer in peers:
            efforts[-1].append(float(case.reference[f"{peer}_effort"]))
            cells.append(f"{float(case.reference[f'{peer}_coverage']):.1%}, {efforts[-1][-1]:.2f}")
        row(case.name, f"{score['coverable_m2']:.0f}", *cells)
    row(
        "Effort, geometric mean",
        "",
        *(f"**{geometric_mean(each):.2f}**" for each in zip(*efforts, strict=True)),
    )
    print(
        f"\n{unsafe} plans are unsafe. "
        f"Our coverage figure is within {100 * disagreement:.2f} points of the judge's."
    )


def homes() -> None:
    heading(
        "Cells", "Tool", "Least coverage", "Effort, mean", "Effort, worst", "Safe", "Slowest plan"
    )
    for resolution, width in [
        (0.02, 0.3),
        (0.03, 0.3),
        (0.05, 0.3),
        (0.1, 0.3),
        (0.05, 0.1),
        (0.05, 1.7),
    ]:
        scores, times = [], []
        for seed in range(4):
            grid_map, start = make_home(seed, resolution)
            plan, seconds = cover(
                grid_map, start, Settings(algorithm="sweep", **JUDGED | {"tool_width": width})
            )
            scores.append(judged(grid_map, plan.poses, plan.working, plan.settings))
            times.append(seconds)
        efforts = [score["effort"] for score in scores]
        row(
            f"{100 * resolution:g} cm",
            f"{width} m",
            f"{min(score['coverage'] for score in scores):.1%}",
            f"{geometric_mean(efforts):.2f}",
            f"{max(efforts):.2f}",
            f"{sum(score['safe'] for score in scores)} of {len(scores)}",
            f"{max(times):.1f} s",
        )


def main() -> None:
    data = parser(__doc__).parse_args().data
    print_machine()
    whole_maps(data)
    homes()


if __name__ == "__main__":
    main()
