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


def solved(instance: Any, first_planner: Any, iterations: int) -> tuple[Any, float]:
    """A first solution, after any local search with the parameters of the package's own demo."""
    began = time.process_time()
    solution = first_planner(instance)
    if iterations:
        priority, pool = local_search.PrioType.CompositeHeur, local_search.PoolType.VertexEdgewise
        search = local_search.LocalSearchMCPP(instance, solution, priority, pool, verbose=False)
        cooling, sampling = 0.2 ** (1 / iterations), local_search.SampleType.RouletteWheel
        solution, _ = search.run(iterations, iterations // 20, cooling, 0.01, sampling)
    return solution, time.process_time() - began


def main(name: str, iterations: int) -> None:
    """With no iterations it is MSTC*. Else it is the best of three runs, and only that is timed."""
    instance = MCPP.read_instance(f"data/instances/{name}.mcpp")
    firsts = [planners.MSTCStar_planner, planners.Voronoi_planner, planners.MFC_planner]
    runs, failure = [], None
    for first in firsts if iterations else firsts[:1]:
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                runs.append(solved(instance, first, iterations))
        except Exception as error:
            failure = error
    if not runs:
        sys.exit(repr(failure))
    solution, seconds = min(runs, key=lambda run: (run[0].tau, run[1]))

    # Its vertices are half a unit apart. These are the columns and rows of the map file.
    tours = [[(2 * x + 0.5, 2 * y + 0.5) for x, y in tour] for tour in solution.Pi]
    print(json.dumps({"tours": tours, "seconds": seconds}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
