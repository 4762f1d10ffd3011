"""The mission's node. It gives its inputs to a `Mission`, ticks that, and publishes its state."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np
from geometry_msgs.msg import PointStamped
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import BatteryState

from ...errors import InvalidSetting, PlanningError
from ...mission.context import MissionContext
from ...mission.mission import Mission
from ...mission.options import MissionOptions
from ...mission.outcome import State
from ...mission.progress.job_store import JobStore
from ...model.geometry import checked_point
from ...support.reasons import Quoted
from ..declared import WiringOptions
from ..messages import frame_of
from ..nav2.job_actions import serve_installed
from ..parameters import Parameters
from ..runtime import Inbox, ManagedNode, own_folder, run
from ..topics.docking import Docking
from ..topics.frames import Frames
from ..topics.links import FollowerLink, PlannerLink
from ..topics.map_input import MASK_TOPIC, GridInput, world_of
from ..topics.robot_io import RATE, SensorInputs
from ..watchdog import Watchdog
from .job_outputs import progress_files
from .mission_commands import MissionCommands
from .mission_outputs import MissionOutputs
from .planner import PlannerNode

if TYPE_CHECKING:
    from ..fleet.robot_link import RobotLink
    from ..nav2.driver import Nav2Driver


class MissionNode(ManagedNode):
    def __init__(self) -> None:
        super().__init__("mission")
        wiring = Parameters(self, WiringOptions, fixed=WiringOptions.declared()).value
        self._options = Parameters(self, MissionOptions)
        self._frames = Frames(self)
        self._link = FollowerLink(self) if wiring.driver == "follower" else self._nav2(wiring)
        self._docking = Docking(self, wiring)
        self._worker, self._writer = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        driver = self._link.client if isinstance(self._link, FollowerLink) else self._link
        context = MissionContext(driver, self._worker, self._options.value, docker=self._docking)
        own_file = own_folder(self.get_namespace()) / "progress.npz"
        files = progress_files(wiring.progress_file, own_file)
        self._mission = Mission(context, JobStore(files, self._writer))
        self._world_is_new = False
        self._launcher, self._is_orphan = os.getppid(), False

        self._map = GridInput(self, "map", self._on_map)
        self._mask = GridInput(self, MASK_TOPIC, self._on_map)
        self._detections = self.create_subscription(
            PointStamped, "detection", self._on_detection, 10
        )
        self._battery = Inbox(self, BatteryState, "battery_state", qos_profile_sensor_data)
        planner = PlannerLink(self, on_deactivated=self.stop_work)
        self._outputs = MissionOutputs(self, self._mission)
        self._commands = MissionCommands(
            self, self._mission, planner, self._outputs, self._worker, self._on_change
        )
        serve_installed(self, self._mission, self._commands, self._frames)
        self._fleet = self._join_fleet(planner) if wiring.fleet else None
        self._watchdog = Watchdog(self, lambda: self._mission.state is State.RUNNING)
        driving = ["follow_path"] if wiring.driver == "nav2" else []
        self._watchdog.guard([self._outputs.tool], driving + self._docking.action_names)
        self.at_rate(RATE, self._tick)
        self.add_chore(self._look_around)
        self.add_chore(self._outputs.repeat)
        if wiring.autostart:
            self.at_rate(RATE / 2, self._commands.take_over, MutuallyExclusiveCallbackGroup())
        self._outputs.publish_changes()

    def _nav2(self, wiring: WiringOptions) -> "Nav2Driver":
        if not find_spec("nav2_msgs"):
            raise InvalidSetting("driver nav2 needs the package nav2_msgs; install it")
        from ..nav2.driver import Nav2Driver

        sensors = SensorInputs(self, self._frames, wiring)
        sensors.perception.use_scan = wiring.use_scan
        return Nav2Driver(self, sensors, wiring.controller_id, wiring.goal_checker_id)

    def _join_fleet(self, planner: PlannerLink) -> "RobotLink":
        from ..fleet.robot_link import RobotLink  # a robot that works alone loads none of it

        return RobotLink(self, self._mission, planner)

    # Inputs

    def _on_map(self) -> None:
        self._world_is_new = True

    def _on_detection(self, message: PointStamped) -> None:
        world, frame = self._mission.context.world, frame_of(message)
        if not (self.is_activated and world):
            return
        try:
            point = checked_point((message.point.x, message.point.y, message.point.z), "detection")
            x, y = self._frames.transform_points(np.array([point]), frame, world.frame)[0].tolist()
        except PlanningError as error:
            self.get_logger().error(f"cannot place a detection: {error}", throttle_duration_sec=1)
            return
        self._mission.detect((x, y))

    def _on_battery(self, message: BatteryState) -> None:
        """Many drivers, a Create 3's among them, leave the status unknown."""
        status = message.power_supply_status
        is_charging: bool | None = status == BatteryState.POWER_SUPPLY_STATUS_CHARGING
        if status == BatteryState.POWER_SUPPLY_STATUS_UNKNOWN:
            is_charging = None
        is_full = status == BatteryState.POWER_SUPPLY_STATUS_FULL
        self._mission.context.battery.read(
            message.percentage, is_full, message.voltage, is_charging
        )

    def _on_change(self) -> None:
        self._watchdog.update()
        self._outputs.publish_changes()

    # Timers

    def _tick(self) -> None:
        mission = self._mission
        mission.context.options = self._options.value
        if self._world_is_new:
            self._take_world()
        mission.context.maps_heard = self._map.heard
        for reading in self._battery.take():
            self._on_battery(reading)
        if isinstance(self._link, FollowerLink):
            self._link.tick()
        mission.tick(self.seconds())
        if self._fleet:  # a job that it starts moves at the next tick, when the watchdog is armed
            may_work = self.is_activated and not self._is_orphan
            self.log_errors_of(partial(self._fleet.tick, may_work))
        self._on_change()

    def _take_world(self) -> None:
        try:
            world = world_of(self._map, self._mask, self._frames)
        except PlanningError as error:  # a keep-out mask that can't be placed yet
            self._mission.context.world_trouble = Quoted(str(error))
            return
        self._mission.context.world_trouble, self._world_is_new = None, False
        self._link.set_map(world.grid_map, world.frame)
        self._docking.map_frame = world.frame
        self._mission.set_world(world)

    def _look_around(self) -> None:
        self._mission.has_detector = self.count_publishers(self._detections.topic_name) > 0
        if os.getppid() != self._launcher:  # whoever killed `ros2 launch` means the robot to stop
            self._launcher, self._is_orphan = os.getppid(), True
            self.stop_work()

    # Lifecycle

    def stop_work(self) -> None:
        """Pause the job, which keeps its progress and switches the tool off."""
        self._commands.call_off_starts()
        if self._fleet:
            self._fleet.doubt_planner()
        if self._mission.state in (State.RUNNING, State.CHARGING):
            self._mission.pause()
        self._outputs.publish_changes()

    def close(self) -> None:
        self.stop_work()
        self._watchdog.close()
        self._mission.close()
        self._worker.shutdown()
        self._writer.shutdown()
        self._outputs.close()


def main() -> int:
    """With --with-planner, the planner's node shares the process, and so its memory."""
    if "--with-planner" in sys.argv:
        return run(PlannerNode, MissionNode)
    return run(MissionNode)
