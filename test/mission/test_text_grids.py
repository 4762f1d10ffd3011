"""A mission counts a text grid as its plan does: by the cells that the robot visits."""

import pytest

from bfsdfs_planner import Settings, load_scene
from bfsdfs_planner.planning.request import Request, World
from bfsdfs_planner.sim.options import SimulatorOptions
from bfsdfs_planner.sim.run import simulate


@pytest.mark.parametrize("algorithm", ["branch_queue", "branch_stack"])
def test_visiting_every_cell_completes_the_mission(algorithm):
    scene = load_scene("tutorial_bfs")
    request = Request(Settings(algorithm=algorithm), scene.goal)
    run = simulate(World(scene.grid_map), request, scene.start, SimulatorOptions())
    assert run.report.outcome == "complete"
    assert run.report.covered_area == pytest.approx(45)
    assert run.report.coverage == run.track.metrics.floor_coverage == 1
