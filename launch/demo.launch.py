"""A map, the planner, a simulated robot that drives each new plan, and RViz.

With robots:=3, three robots and their coordinator cover the floor together.
"""

import numpy as np
from launch import LaunchDescription
from scipy import ndimage

from bfsdfs_planner import GridMap, Planner, Settings, load_scene
from bfsdfs_planner.model.geometry import XY
from bfsdfs_planner.ros.launching import (
    Arguments,
    describe,
    fleet_rviz,
    is_true,
    package_node,
    parameter_file,
    planning_nodes,
    rviz,
)
from bfsdfs_planner.support.limits import MAX_ROBOTS
from bfsdfs_planner.support.parameter_file import parameters_for

REPLAY_TIME = 6.0  # seconds for a search that expands every node
START_GAP = 0.5  # metres between the bodies of several robots


def demo(given: Arguments) -> list:
    datum = tuple(float(word) for word in given["datum"].replace(",", " ").split())
    scene, speed = load_scene(given["map"], datum=datum or None), float(given["speed"])
    start = scene.some_start()
    values = parameters_for(parameter_file(given)) if given["robot"] else {}
    settings = Settings(**{name: values[name] for name in Settings.declared() if name in values})
    places = places_in_reach(scene.grid_map, start, settings)
    given["use_sim_time"] = str(speed != 1)
    slam = is_true(given, "slam")
    simulator = {
        "target": scene.target if is_true(given, "fire") or scene.is_text_grid else None,
        "speed": 0.0 if speed == 1 else speed,
        "faults": given["faults"],
        "slam": slam,
        "scanner": "none" if values.get("use_scan") is False else None,
    }
    whole_map = "true_map" if slam else "map"
    if (count := number_of_robots(given)) > 1:
        simulator["starts"] = starts_near(start, places, count, settings)
        robots = fleet(given, count)
    else:
        simulator["start"] = start
        planner = {
            "algorithm": given["algorithm"] or ("explore" if slam else settings.algorithm),
            "goal": None if slam else scene.goal or farthest(places, start),
            "replay_rate": len(places) / REPLAY_TIME,
            "rewind": not slam,
        }
        robots = [
            package_node("path_follower", given),
            planning_nodes(given, None, planner, {"autostart": True, "progress_file": "none"}),
            *(rviz(given, fit_to=whole_map) or [package_node("view", given)]),
        ]
    return [
        package_node(
            "mock_map_publisher", given, {"map": whole_map}, map=given["map"], datum=datum
        ),
        package_node("robot_simulator", {**given, "use_sim_time": "false"}, **simulator),
        *robots,
    ]


def number_of_robots(given: Arguments) -> int:
    count = int(given["robots"]) if given["robots"].isdecimal() else 0
    if not 1 <= count <= MAX_ROBOTS:
        raise ValueError(f"robots must be from 1 to {MAX_ROBOTS}, not {given['robots']!r}")
    if count > 1 and is_true(given, "slam"):
        raise ValueError("several robots need a map that is known; leave out slam or robots")
    return count


def fleet(given: Arguments, count: int) -> list:
    """The robots r1, r2 and so on, and a coordinator that starts a job when all of them answer."""
    nodes = [package_node("fleet", given, progress_file="none", start_with_robots=count)]
    planner, mission = {"algorithm": given["algorithm"]}, {"fleet": True, "progress_file": "none"}
    for number in range(1, count + 1):
        own, remappings = {**given, "namespace": f"r{number}"}, {"map": "/map"}
        nodes.append(package_node("path_follower", own, remappings))
        nodes.append(planning_nodes(own, remappings, planner, mission))
    return [*nodes, *fleet_rviz(given, fit_to="map")]


def starts_near(start: XY, places: np.ndarray, count: int, settings: Settings) -> list[float]:
    """x, y and yaw of each robot: the places nearest to the start that leave room between them."""
    starts: list[float] = []
    for placed in range(count):
        if not len(places):
            raise ValueError(f"this map has room for only {placed} of the {count} robots")
        x, y = places[np.hypot(*(places - start).T).argmin()].tolist()
        starts += [x, y, 0.0]
        places = places[np.hypot(*(places - (x, y)).T) >= 2 * settings.robot.radius + START_GAP]
    return starts


def places_in_reach(grid_map: GridMap, start: XY, settings: Settings | None = None) -> np.ndarray:
    """The centre of each cell to which the robot can drive, and where it can turn; or the start."""
    settings = settings or Settings()
    cspace = Planner(grid_map, settings).cspace
    regions, count = ndimage.label(cspace.traversable)
    if not count:
        return np.array([start])
    rows, columns = np.nonzero(regions)
    places = cspace.frame.to_metres(np.column_stack([columns, rows]))
    labels = regions[rows, columns]
    is_chosen = labels == labels[np.hypot(*(places - start).T).argmin()]
    if not settings.robot.is_round:
        disc = Settings(robot_radius=settings.robot.radius, safety_margin=settings.safety_margin)
        is_chosen &= Planner(grid_map, disc).cspace.traversable[rows, columns]
    return places[is_chosen] if is_chosen.any() else np.array([start])


def farthest(places: np.ndarray, start: XY) -> XY:
    x, y = places[np.hypot(*(places - start).T).argmax()].tolist()
    return x, y


def generate_launch_description() -> LaunchDescription:
    return describe(
        demo,
        algorithm=("", "The first algorithm: bfs, the robot's own, or explore with slam"),
        map=("house", "A map file, or the name of a bundled map"),
        datum=("", "For a GeoJSON map: the latitude and longitude of its origin"),
        robot=("", "burger, waffle, turtlebot4, mower, car, or a parameter file like theirs"),
        robots=("1", "How many robots there are. Several cover the floor together"),
        rooms_file=("", "A file with rooms, no-go areas, a fence, the dock and places"),
        rviz=("true", "Whether to start RViz"),
        speed=("1", "How many times faster than real time the robot drives"),
        fire=("false", "Whether to hide a fire in a bundled map, for a coverage mission to find"),
        slam=("false", "Whether the robot begins with no map, and builds one from its scans"),
        faults=("", "Any of drift, bias, people, stray_points, slow_scans and blind, or all"),
    )
