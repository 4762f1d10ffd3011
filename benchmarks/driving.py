"""How long a path takes to drive on the simulated robot, and how well that is foreseen."""

import time

import numpy as np
from scipy.spatial import cKDTree

from bfsdfs_planner import Planner, Settings, load_scene
from bfsdfs_planner.planning.request import Request, World
from bfsdfs_planner.sim.options import SimulatorOptions
from bfsdfs_planner.sim.simulator import Simulator
from bfsdfs_planner.sim.trial import Trial

from .cases import Case, few_cases
from .common import heading, parser, print_machine, robot_settings, row
from .scores import judged
from .truth import Truth

PUBLIC_MAPS = ["nav2_tb3_sandbox", "urjc_lab", "aws_small_house"]
SETTINGS = robot_settings(algorithm="sweep")


def measure(case: Case) -> None:
    grid_map = case.load()
    robot = Simulator(grid_map, case.start, SimulatorOptions.of(SETTINGS))
    trial = Trial(World(grid_map), robot, None)
    trial.mission.start(Request(SETTINGS))
    trial.until_planned()
    time_left = trial.mission.executor.course.seconds_left(SETTINGS.robot)
    assert trial.run().value == "complete" and not robot.collisions
    estimate = Planner(grid_map, SETTINGS).cover(case.start).metrics.estimated_time
    track, tool = trial.track, trial.tool[:-1]
    row(
        case.name,
        f"{robot.time:.0f} s",
        f"{Truth(grid_map, case.start, SETTINGS).coverage(track, tool):.2%}",
        f"{100 * judged(grid_map, track, tool, SETTINGS)['clearance_m']:.1f} cm",
        f"{estimate / robot.time - 1:+.1%}",
        f"{time_left / robot.time - 1:+.1%}",
    )


def measure_demo(algorithm: str) -> None:
    """The demo's house, start and goal, with the default settings."""
    scene, settings = load_scene("house"), Settings(algorithm=algorithm, pose_spacing=0.002)
    goal = None if algorithm.startswith("branch") else scene.goal
    robot = Simulator(scene.grid_map, scene.start, SimulatorOptions.of(settings))
    planner = Planner(scene.grid_map, settings)
    plan = planner.plan(robot.pose, goal) if goal else planner.cover(robot.pose)
    trial = Trial(World(scene.grid_map), robot)
    trial.mission.start(Request(Settings(algorithm=algorithm), goal))
    assert trial.run().value == "complete" and not robot.collisions
    strayed = cKDTree(plan.poses[:, :2]).query(np.array(trial.track)[:, :2])[0].max()
    clearance = judged(scene.grid_map, trial.track, trial.tool[:-1], settings)["clearance_m"]
    row(
        f"`{algorithm}`",
        f"{plan.length:.1f} m",
        f"{robot.time:.0f} s",
        f"{100 * strayed:.1f} cm",
        f"{100 * clearance:.1f} cm",
    )


def measure_planning(case: Case, robot_name: str) -> None:
    """The simulated time that a sweep's first plan is charged, and the time that it takes."""
    settings = robot_settings(f"robots/{robot_name}.yaml", algorithm="sweep")
    robot = Simulator(case.load(), case.start, SimulatorOptions.of(settings))
    trial = Trial(World(robot.environment.grid_map), robot)
    began = time.process_time()
    trial.mission.start(Request(settings))
    measured = time.process_time() - began
    row(case.name, robot_name, f"{trial.worker.seconds:.2f} s", f"{measured:.2f} s")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--maps", nargs="+")
    given = arguments.parse_args()
    print_machine()
    heading("In the demo", "Path", "Time", "Farthest from the path", "Least clearance")
    for algorithm in ("bfs", "astar", "branch_queue"):
        measure_demo(algorithm)
    heading(
        "Map",
        "Time",
        "True coverage",
        "Least clearance",
        "Error of `estimated_time`",
        "Error of `time_left`",
    )
    for case in few_cases(given.data, given.maps, PUBLIC_MAPS):
        measure(case)
    heading("Map", "Robot", "Planning, as simulated", "As measured, CPU time")
    for case in few_cases(given.data, given.maps, PUBLIC_MAPS):
        for robot_name in ("turtlebot4", "mower", "car"):
            measure_planning(case, robot_name)


if __name__ == "__main__":
    main()
