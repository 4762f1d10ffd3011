"""Missions on the simulated robot, and what really happened in them."""

from dataclasses import replace

import numpy as np
from checks import along, points_in
from scipy.spatial import cKDTree

from bfsdfs_planner import GridMap, Settings, load_map
from bfsdfs_planner.planning.request import Request, World
from bfsdfs_planner.sim.options import SimulatorOptions
from bfsdfs_planner.sim.simulator import Simulator
from bfsdfs_planner.sim.trial import Trial


def walled(width, height, *walls):
    """A floor with a wall all round, and boxes (left, bottom, right, top) on it, in metres."""
    cells = np.zeros((round(height / 0.05), round(width / 0.05)))
    for box in walls:
        left, bottom, right, top = (round(side / 0.05) for side in box)
        cells[bottom:top, left:right] = 100
    return GridMap(np.pad(cells, 2, constant_values=100), 0.05, (-0.1, -0.1, 0))


ROOM, ROOM_FLOOR = load_map("room"), (0.125, 0.125, 2.875, 1.875)
HALL = walled(4.5, 3)
BOX = (2.0, 1.2, 2.5, 1.7)

# Two rooms of 1.6 x 1.6 m, with a door of 0.9 m between them.
FLAT_WALLS = [(1.6, 0, 1.7, 0.35), (1.6, 1.25, 1.7, 1.6)]
FLAT, DOOR = walled(3.3, 1.6, *FLAT_WALLS), (1.6, 0.35, 1.7, 1.25)
FAR_ROOM = ((1.7, 0), (3.3, 0), (3.3, 1.6), (1.7, 1.6))

SWEEP = Request(Settings(algorithm="sweep", overlap=0.03))


def covering(zone=None, goal=None, **settings):
    return Request(replace(SWEEP.settings, **settings), goal, zone)


def trip(goal, **settings):
    return Request(Settings(**{"algorithm": "astar", "smooth": True} | settings), goal)


class QuickTrial(Trial):
    """The plan that a start or a resume asks for is there at once, so a test can look at it.

    All later planning takes its time.
    """

    def tick(self):
        self.worker.slowdown = 1
        super().tick()
        self.worker.slowdown = 0


def new_trial(grid_map=ROOM, store=None, options=None, start=(0.5, 0.5, 0), unknown=False, **robot):
    return QuickTrial(
        World(grid_map),
        Simulator(grid_map, start, SimulatorOptions(**robot)),
        store,
        options,
        is_unknown=unknown,
    )


def started(request, *setting, **robot):
    trial = new_trial(*setting, **robot)
    trial.mission.start(request)
    return trial


def restarted(trial, store, grid_map=None):
    """A new process for the same robot, after the last one was killed."""
    trial.kill()
    trial.stand(2)
    store.release()
    world = World(grid_map) if grid_map else trial.mission.context.world
    return QuickTrial(world, trial.robot, store, trial.mission.context.options)


def change(trial, grid_map=None, **robot):
    """Change the simulated world, without telling the mission."""
    grid_map = grid_map or trial.mission.context.world.grid_map
    trial.robot.set_world(grid_map, replace(trial.robot.options, **robot))


def spoil_scans(trial, spoil):
    """Pass each scan through a function on its way from the scanner."""
    add_scan = trial.perception.add_scan
    trial.perception.add_scan = lambda scan, now: add_scan(spoil(scan), now)


def stand(trial, seconds):
    trial.stand(seconds)


def swept(trials, box):
    """The share of a box that the true tracks have covered."""
    worked = [along(np.array(t.track), 0.01, np.array(t.tool_works[:-1])) for t in trials]
    return (cKDTree(np.vstack(worked)).query(points_in(*box))[0] <= 0.15).mean()


def driven(*trials):
    return sum(np.hypot(*np.diff(np.array(trial.track)[:, :2], axis=0).T).sum() for trial in trials)


def switches(trial):
    return np.count_nonzero(np.diff(trial.tool))
