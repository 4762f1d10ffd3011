"""A robot in MuJoCo: two driven wheels that can slip, a swivel caster, a bumper and a lidar.

It needs no ROS. Its size is a Create 3's, and its lidar works as an LDS-01 does.
"""

import math
import sys
from collections import deque

import mujoco
import numpy as np

from bfsdfs_planner.control.drive import moved, toward
from bfsdfs_planner.model.geometry import runs
from bfsdfs_planner.sim.building import with_boxes
from bfsdfs_planner.sim.environment import things_in
from bfsdfs_planner.sim.scanner import LaserScan

STEP, PHYSICS_STEP = 0.05, 0.005  # seconds
LATE_STEPS = 2  # from a command to its effect
RADIUS, WHEEL_RADIUS, TRACK = 0.17, 0.036, 0.233  # metres
TRUE_WHEEL_RADII = (0.0357, 0.0361)  # odometry does not know that they differ
ACCELERATION, TURN_ACCELERATION = 1.0, 2.5  # the base's own limits
WALL_HEIGHT, LOW_HEIGHT = 0.6, 0.08  # metres; the lidar looks over the second
SAME_CONTACT = 0.05  # metres

LIDAR_AT = np.array([-0.06, 0.0, 0.14])  # from the middle of the axle
RAYS, TURN_TIME, RANGE_MIN, RANGE_MAX = 360, 0.2, 0.12, 3.5
RAYS_A_STEP = round(RAYS * PHYSICS_STEP / TURN_TIME)
RANGE_NOISE = (0.005, 0.01)  # metres, and a share of the range
DROPOUTS = 0.02  # the share of the rays that get no echo for no reason
SEEN_GROUPS = np.array([1, 0, 0, 0, 0, 0], dtype=np.uint8)  # the robot's own parts are in group 1

WHEEL = """
<body pos="0 {side} 0">
  <joint name="{name}" axis="0 1 0" armature="0.002" damping="0.001"/>
  <geom size="{radius}" mass="0.1" friction="0.8" priority="1" group="1"/>
</body>"""
MODEL = """
<mujoco>
  <option timestep="{step}" integrator="implicitfast" cone="elliptic"/>
  <compiler angle="radian"/>
  <worldbody>
    <geom name="floor" type="plane" size="0 0 1"/>
    {boxes}
    <body name="base" pos="{x} {y} 0.036" euler="0 0 {yaw}">
      <freejoint/>
      <inertial pos="0.04 0 0.02" mass="3.5" diaginertia="0.03 0.03 0.05"/>
      <geom name="shell" type="cylinder" size="{radius} 0.035" pos="0 0 0.015"
            friction="0.3" priority="1" group="1"/>
      {wheels}
      <body name="caster" pos="0.125 0 -0.021">
        <joint axis="0 0 1" armature="0.00002" damping="0.0005"/>
        <inertial pos="0 0 0" mass="0.02" diaginertia="0.00001 0.00001 0.00001"/>
        <body name="caster_wheel" pos="-0.012 0 0">
          <joint axis="0 1 0" armature="0.00001"/>
          <geom size="0.015" mass="0.02" friction="0.6" priority="1" group="1"/>
        </body>
      </body>
    </body>
  </worldbody>
  <contact><exclude body1="base" body2="caster_wheel"/></contact>
  <actuator>
    <velocity joint="left" kv="0.5" forcerange="-0.8 0.8"/>
    <velocity joint="right" kv="0.5" forcerange="-0.8 0.8"/>
  </actuator>
</mujoco>"""


def boxes_of(grid_map):
    """The cells that are not free, as few boxes: left, bottom, right, top."""
    assert grid_map.origin[2] == 0, "the boxes lie along the axes"
    boxes, open_since = [], {}
    for row, cells in enumerate([*grid_map.cells, np.zeros(1)]):
        spans = set(map(tuple, runs(cells != 0).tolist()))
        for left, right in open_since.keys() - spans:
            boxes.append((left, open_since.pop((left, right)), right, row))
        open_since = {span: open_since.get(span, row) for span in sorted(spans)}
    return np.array(sorted(boxes)) * grid_map.resolution + np.tile(grid_map.origin[:2], 2)


def _box(name, box, height):
    left, bottom, right, top = box
    centre = f"{(left + right) / 2} {(bottom + top) / 2} {height / 2}"
    half = f"{(right - left) / 2} {(top - bottom) / 2} {height / 2}"
    return f'<geom name="{name}" type="box" pos="{centre}" size="{half}"/>'


class MujocoRobot:
    """`pose` is the truth, and `odom_pose` what the wheels' encoders say.

    `bumps` counts the times that the bumper met a low obstacle, and `collisions` all other contact.
    """

    step_time, mounting = STEP, (*LIDAR_AT[:2].tolist(), 0.0)

    def __init__(self, grid_map, start, things="", seed=0):
        """`things` is as for our own simulator, but only of the kinds box, gone and low."""
        kinds = {"box": [], "gone": [], "low": []}
        for thing in things_in(things):
            kinds[thing.kind].append(thing.box)
        walls = boxes_of(with_boxes(grid_map, kinds["box"], kinds["gone"]))
        boxes = [_box(f"wall{n}", box, WALL_HEIGHT) for n, box in enumerate(walls)]
        boxes += [_box(f"low{n}", box.ravel(), LOW_HEIGHT) for n, box in enumerate(kinds["low"])]
        wheels = [
            WHEEL.format(name=name, side=side * TRACK / 2, radius=radius)
            for name, side, radius in zip(("left", "right"), (1, -1), TRUE_WHEEL_RADII, strict=True)
        ]
        x, y, yaw = start
        parts = {"boxes": "".join(boxes), "wheels": "".join(wheels)}
        text = MODEL.format(step=PHYSICS_STEP, x=x, y=y, yaw=yaw, radius=RADIUS, **parts)
        self._model = model = mujoco.MjModel.from_xml_string(text)
        self._data = data = mujoco.MjData(model)
        mujoco.mj_forward(model, data)
        self._base, self._floor = data.body("base"), model.geom("floor").id
        self._wheels = [model.joint(name).qposadr[0] for name in ("left", "right")]
        self._random = np.random.default_rng(seed)
        self._commands, self._velocity = deque([(0.0, 0.0)] * LATE_STEPS), (0.0, 0.0)
        self._ranges, self._rays_left = np.zeros(RAYS), RAYS
        self._touched_at = (math.inf, math.inf)
        self.time, self.odom_pose, self.scan = 0.0, (0.0, 0.0, 0.0), None
        self.bumper, self.bumps, self.collisions = False, 0, 0

    @property
    def pose(self):
        (x, y, _), axes = self._base.xpos.tolist(), self._base.xmat
        return x, y, math.atan2(axes[3], axes[0])

    def step(self, command):
        data, self.bumper = self._data, False
        self._commands.append(command)
        speed, turn = self._commands.popleft()
        before = data.qpos[self._wheels]
        for _ in range(round(STEP / PHYSICS_STEP)):
            self._drive_wheels(speed, turn)
            mujoco.mj_step(self._model, data)
            self._turn_lidar()
            self._feel()
        left, right = (WHEEL_RADIUS * (data.qpos[self._wheels] - before)).tolist()
        self.odom_pose = moved(self.odom_pose, ((left + right) / 2, (right - left) / TRACK), 1)
        self.time = data.time

    def _drive_wheels(self, speed, turn):
        speed = toward(self._velocity[0], speed, ACCELERATION * PHYSICS_STEP)
        turn = toward(self._velocity[1], turn, TURN_ACCELERATION * PHYSICS_STEP)
        self._velocity, difference = (speed, turn), turn * TRACK / 2
        self._data.ctrl = (speed - difference) / WHEEL_RADIUS, (speed + difference) / WHEEL_RADIUS

    def _turn_lidar(self):
        """It takes its last ray first, and sends the scan with the time at which the turn ends."""
        rays = np.arange(self._rays_left - RAYS_A_STEP, self._rays_left)
        angles, axes = rays * math.tau / RAYS, self._base.xmat.reshape(3, 3)
        directions = np.column_stack([np.cos(angles), np.sin(angles)]) @ axes[:, :2].T
        mujoco.mj_multiRay(
            self._model,
            self._data,
            pnt=self._base.xpos + axes @ LIDAR_AT,
            vec=directions.ravel(),
            geomgroup=SEEN_GROUPS,
            flg_static=True,
            bodyexclude=-1,
            geomid=np.empty(RAYS_A_STEP, dtype=np.int32),
            dist=self._ranges[rays[0] : self._rays_left],
            normal=None,
            nray=RAYS_A_STEP,
            cutoff=mujoco.mjMAXVAL,
        )
        self._rays_left -= RAYS_A_STEP
        if self._rays_left:
            return
        random, true = self._random, self._ranges
        ranges = true + (RANGE_NOISE[0] + RANGE_NOISE[1] * true) * random.standard_normal(RAYS)
        has_echo = (ranges >= RANGE_MIN) & (ranges <= RANGE_MAX) & (random.random(RAYS) > DROPOUTS)
        self._rays_left = RAYS
        self.scan = LaserScan(
            stamp=self._data.time,
            ranges=np.where(has_echo, ranges.round(3), 0.0),
            angle_min=0.0,
            angle_increment=math.tau / RAYS,
            range_min=RANGE_MIN,
            range_max=RANGE_MAX,
            time_increment=TURN_TIME / RAYS,
        )

    def _feel(self):
        """The bumper is the front half of the shell."""
        contacts = self._data.contact
        for index in np.flatnonzero(contacts.geom1 != self._floor):
            names = [self._model.geom(int(geom)).name for geom in contacts.geom[index]]
            is_in_front = (contacts.pos[index] - self._base.xpos) @ self._base.xmat[::3] > 0
            is_bumper = bool("shell" in names and is_in_front)
            self.bumper |= is_bumper
            if math.dist(self.pose[:2], self._touched_at) > SAME_CONTACT:
                is_bump = is_bumper and any(name.startswith("low") for name in names)
                self.bumps += is_bump
                self.collisions += not is_bump
                if not is_bump:
                    where = f"at {np.round(self.pose, 2)} after {self.time:.1f} s"
                    print(f"contact of {names} {where}, at {self._velocity}", file=sys.stderr)
            self._touched_at = self.pose[:2]
        if math.dist(self._base.xpos[:2], self._touched_at) > SAME_CONTACT:
            self._touched_at = (math.inf, math.inf)
