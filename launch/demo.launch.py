"""A map, the planner, a simulated robot that drives each new plan, and RViz."""

from launch import LaunchDescription

from bfsdfs_planner import Settings, load_scene
from bfsdfs_planner.ros.demo import REPLAY_TIME, farthest, places_in_reach, robot_file, settings_in
from bfsdfs_planner.ros.launching import Arguments, config, describe, is_true, package_node, rviz


def demo(given: Arguments) -> list:
    scene, speed = load_scene(given["map"]), float(given["speed"])
    start = scene.some_start()
    settings = Settings()
    if given["robot"]:
        given["params_file"] = robot_file(given["robot"], config("robots"))
        settings = settings_in(given["params_file"])
    places = places_in_reach(scene.grid_map, start, settings)
    given["use_sim_time"] = str(speed != 1)
    slam = is_true(given, "slam")
    planner = {
        "algorithm": given["algorithm"] or ("explore" if slam else settings.algorithm),
        "goal": None if slam else scene.goal or farthest(places, start),
        "replay_rate": len(places) / REPLAY_TIME,
        "rewind": not slam,
    }
    simulator = {
        "start": start,
        "target": scene.target if is_true(given, "fire") or scene.is_text_grid else None,
        "speed": 0.0 if speed == 1 else speed,
        "faults": given["faults"],
        "slam": slam,
    }
    whole_map = "true_map" if slam else "map"
    return [
        package_node("mock_map_publisher", given, {"map": whole_map}, map=given["map"]),
        package_node("planner", given, **planner),
        package_node("robot_simulator", {**given, "use_sim_time": "false"}, **simulator),
        package_node("path_follower", given),
        package_node("mission", given, autostart=True, progress_file="none"),
        *(
            rviz(given, fit_to=whole_map)
            if is_true(given, "rviz")
            else [package_node("view", given)]
        ),
    ]


def generate_launch_description() -> LaunchDescription:
    return describe(
        demo,
        algorithm=("", "The first algorithm: bfs, the robot's own, or explore with slam"),
        map=("house", "A map file, or the name of a bundled map"),
        robot=("", "waffle, turtlebot4, mower, car, or a parameter file like theirs"),
        rviz=("true", "Whether to start RViz"),
        speed=("1", "How many times faster than real time the robot drives"),
        fire=("false", "Whether to hide a fire in a bundled map, for a coverage mission to find"),
        slam=("false", "Whether the robot begins with no map, and builds one from its scans"),
        faults=("", "Any of drift, bias, people, stray_points, slow_scans and blind, or all"),
    )
