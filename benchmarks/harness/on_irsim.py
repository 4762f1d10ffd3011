"""Launch actions for an outside robot, with Nav2's map_server and AMCL or with slam_toolbox."""

import sys
from pathlib import Path

import yaml
from ament_index_python.packages import get_package_share_directory
from launch.actions import ExecuteProcess, GroupAction, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node

# Where nav2_bringup's parameters differ from AMCL's own defaults, these are nav2_bringup's.
STOCK_AMCL = {"base_frame_id": "base_footprint", "max_beams": 60, "z_max": 0.05}
# The recipe of docs/robots.md.
TUNED_AMCL = STOCK_AMCL | {
    "update_min_d": 0.1,
    "update_min_a": 0.1,
    "max_beams": 120,
    "sigma_hit": 0.05,
    "z_hit": 0.9,
    "z_rand": 0.1,
    **{f"alpha{number}": 0.05 for number in range(1, 5)},
}


def irsim_robot(map_name, start, *more):
    return bridged_robot("irsim", map_name, start, *more)


def bridged_robot(simulator, map_name, start, *more):
    """The bridge starts in the folder in which this process found the `benchmarks` package."""
    command = [
        sys.executable,
        "-m",
        "benchmarks.harness.bridge",
        simulator,
        map_name,
        *start,
        *more,
    ]
    return ExecuteProcess(cmd=list(map(str, command)), cwd=str(Path(__file__).parents[2]))


def slam_toolbox(folder):
    """With its own launch file and parameters. Its maps are sped up as the clock is."""
    share = Path(get_package_share_directory("slam_toolbox"))
    parameters = yaml.safe_load((share / "config" / "mapper_params_online_async.yaml").read_text())
    parameters["slam_toolbox"]["ros__parameters"]["map_update_interval"] = 1.0
    file = Path(folder, "slam.yaml")
    file.write_text(yaml.safe_dump(parameters))
    source = PythonLaunchDescriptionSource(str(share / "launch" / "online_async_launch.py"))
    arguments = {"slam_params_file": str(file)}
    return GroupAction([IncludeLaunchDescription(source, launch_arguments=arguments.items())])


def localisation(map_file, start, amcl):
    clock = {"use_sim_time": True}
    pose = dict(zip(("initial_pose.x", "initial_pose.y", "initial_pose.yaw"), start, strict=True))
    managed = {"autostart": True, "node_names": ["map_server", "amcl"], "bond_timeout": 0.0}
    return [
        Node(
            package="nav2_map_server",
            executable="map_server",
            parameters=[{"yaml_filename": str(map_file)}],
        ),
        Node(
            package="nav2_amcl",
            executable="amcl",
            parameters=[clock | amcl | pose | {"set_initial_pose": True}],
        ),
        Node(
            package="nav2_lifecycle_manager", executable="lifecycle_manager", parameters=[managed]
        ),
    ]
