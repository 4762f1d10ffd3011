"""A map, the planner, a simulated robot that drives each new plan, and RViz."""

from launch import LaunchDescription

from bfsdfs_planner import Settings, load_scene
from bfsdfs_planner.planning.request import Request
from bfsdfs_planner.ros.launching import Arguments, describe, is_true, package_node, rviz


def demo(given: Arguments) -> list:
    scene, speed = load_scene(given["map"]), float(given["speed"])
    is_search = not Request(Settings(algorithm=given["algorithm"])).is_coverage
    goal = scene.goal if is_search or scene.is_text_grid else None
    fire = scene.target if is_true(given, "fire") or scene.is_text_grid else None
    given["use_sim_time"] = str(speed != 1)
    simulator = {
        "start": scene.some_start(),
        "target": fire,
        "speed": 0.0 if speed == 1 else speed,
        "faults": given["faults"],
    }
    return [
        package_node("mock_map_publisher", given, map=given["map"]),
        package_node("planner", given, algorithm=given["algorithm"], goal=goal),
        package_node("robot_simulator", {**given, "use_sim_time": "false"}, **simulator),
        package_node("path_follower", given),
        package_node("mission", given, autostart=True, progress_file="none"),
        *rviz(given),
    ]


def generate_launch_description() -> LaunchDescription:
    return describe(
        demo,
        algorithm=("bfs", "The first algorithm; change it with `ros2 param set`"),
        map=("house", "A map file, or the name of a bundled map"),
        rviz=("true", "Whether to start RViz"),
        speed=("1", "How many times faster than real time the robot drives"),
        fire=("false", "Whether to hide a fire in a bundled map, for a coverage mission to find"),
        faults=("", "Any of drift, bias, people, stray_points, slow_scans and blind, or all"),
    )
