"""Fleets of simulated robots, and floors on which they meet."""

from dataclasses import replace

import numpy as np
from trials import SWEEP, trip, walled

from bfsdfs_planner.mission.outcome import State
from bfsdfs_planner.planning.request import World
from bfsdfs_planner.sim.fleet import FleetTrial
from bfsdfs_planner.sim.fleet_run import Entrant, new_trials
from bfsdfs_planner.sim.options import SimulatorOptions

# Two rooms of 2.5 m, joined by a corridor of 4 x 1 m, or by a door of 0.9 m.
CORRIDOR = walled(9, 2.5, (2.5, 0, 6.5, 0.75), (2.5, 1.75, 6.5, 2.5))
TWO_ROOMS = walled(5.1, 2.5, (2.5, 0, 2.6, 0.8), (2.5, 1.7, 2.6, 2.5))
# One such room, with a corridor that leads nowhere.
DEAD_END = walled(6.5, 2.5, (2.5, 0, 6.5, 0.75), (2.5, 1.75, 6.5, 2.5))
# A corridor of 7 x 1 m that is shut at both ends, with a niche of 1 m near one of them.
NICHE = walled(7, 2, (0, 1, 1.5, 2), (2.5, 1, 7, 2))


def new_fleet(grid_map, starts, requests=SWEEP, files=None, names=(), options=None, **robot):
    requests = requests if isinstance(requests, list) else [requests] * len(starts)
    entrants = [
        Entrant(request, start, SimulatorOptions.of(request.settings, **robot))
        for request, start in zip(requests, starts, strict=True)
    ]
    return FleetTrial(new_trials(World(grid_map), entrants, options), requests, files, names)


def on_trips(grid_map, starts, goals, settings=None, **robot):
    """Each robot's own mission is started. One whose goal is None stays idle."""
    requests = [trip(goal) for goal in goals]
    if settings:
        requests = [replace(request, settings=settings) for request in requests]
    fleet = new_fleet(grid_map, starts, requests, **robot)
    for trial, request in zip(fleet.trials, requests, strict=True):
        if request.goal:
            trial.mission.start(request)
    return fleet


def least_gap(fleet):
    """Between the circles round any two bodies, at any time, by the true tracks."""
    tracks = [np.array(trial.track)[:, :2] for trial in fleet.trials]
    radii = [trial.robot.shape.radius for trial in fleet.trials]
    return min(
        np.hypot(*(tracks[a] - tracks[b]).T).min() - radii[a] - radii[b]
        for a in range(len(tracks))
        for b in range(a)
    )


def have_arrived(fleet, goals):
    return all(
        trial.mission.state is State.COMPLETE
        and np.hypot(*np.subtract(trial.robot.pose[:2], goal[:2])) < 0.25
        for trial, goal in zip(fleet.trials, goals, strict=True)
    )
