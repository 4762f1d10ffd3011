"""Runs one planner of LS-MCPP on one instance, and prints its tours and its CPU time as JSON.

mcpp.py starts this in LS-MCPP's folder, with a Python that has that package.
"""

import contextlib
import io
import json
import sys
import time
from typing import Any

from lsmcpp import local_search, planners
from lsmcpp.benchmark.instance import MCPP


def with_local_search(instance: Any, iterations: int) -> Any:
    """From the best first solution, with the parameters of the package's own demo."""
    firsts = [planners.MSTCStar_planner(instance), planners.Voronoi_planner(instance)]
    with contextlib.suppress(Exception):  # it fails on floor_large
        firsts.append(planners.MFC_planner(instance))
    priority, pool = local_search.PrioType.CompositeHeur, local_search.PoolType.VertexEdgewise
    search = local_search.LocalSearchMCPP(instance, min(firsts), priority, pool, verbose=False)
    cooling, sampling = 0.2 ** (1 / iterations), local_search.SampleType.RouletteWheel
    return search.run(iterations, iterations // 20, cooling, 0.01, sampling)[0]


def main(name: str, iterations: int) -> None:
    """With no iterations, it is MSTC* alone."""
    instance = MCPP.read_instance(f"data/instances/{name}.mcpp")
    began = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):
        if iterations:
            solution = with_local_search(instance, iterations)
        else:
            solution = planners.MSTCStar_planner(instance)
    seconds = time.process_time() - began

    # Its vertices are half a unit apart. These are the columns and rows of the map file.
    tours = [[(2 * x + 0.5, 2 * y + 0.5) for x, y in tour] for tour in solution.Pi]
    print(json.dumps({"tours": tours, "seconds": seconds, "makespan": float(solution.tau)}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
