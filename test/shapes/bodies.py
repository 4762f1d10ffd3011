"""Robots with a shape, and checks of their plans that share no code with the planner."""

import numpy as np
from checks import room_at, to_cells


def box(back, front, half_width):
    return [[back, -half_width], [front, -half_width], [front, half_width], [back, half_width]]


MOWER = {
    "footprint": box(-0.12, 0.48, 0.2),
    "tool_width": 0.18,
    "tool_offset_x": 0.18,
    "allow_reverse": True,
}
SCRUBBER = {"footprint": box(-0.3, 0.6, 0.3), "tool_width": 0.6, "tool_offset_x": 0.25}
CAR = {
    "footprint": box(-0.16, 0.16, 0.11),
    "tool_width": 0.4,
    "turning_radius": 0.4,
    "allow_reverse": True,
}
WAFFLE = {
    "footprint": box(-0.205, 0.077, 0.145),
    "allow_reverse": True,
    "max_speed": 0.26,
    "max_turn_rate": 1.0,
}
FORWARD_CAR = {"robot_radius": 0.15, "tool_width": 0.4, "turning_radius": 0.3}
SIDE_BRUSH = {
    "footprint": [[-0.15, -0.15], [0.3, -0.15], [0.35, 0.1], [-0.15, 0.2]],
    "tool_offset_x": 0.1,
    "tool_offset_y": 0.1,
}
ROBOTS = {
    "mower": MOWER,
    "scrubber": SCRUBBER,
    "car": CAR,
    "forward_car": FORWARD_CAR,
    "side_brush": SIDE_BRUSH,
}


def on_body(poses, points):
    """[pose, point] as complex numbers, for points in the robot's frame."""
    places = poses[:, :1] + 1j * poses[:, 1:2]
    return places + (np.asarray(points) @ (1, 1j)) * np.exp(1j * poses[:, 2:])


def as_rows(places):
    return np.column_stack([places.real.ravel(), places.imag.ravel()])


def gaps(poses, robot, grid_map):
    """For each pose, the body's distance to a blocked cell, or about how deep it is in one."""
    inset = grid_map.resolution / 2
    if not robot.footprint:
        return room_at(grid_map, to_cells(grid_map, poses)) - robot.radius
    # The outline is drawn in, so that a body in a wall still has a distance to measure.
    corners = np.array(robot.footprint) @ (1, 1j)
    sides = np.roll(corners, -1) - corners
    inward = 1j * sides / abs(sides)
    mitre = (inward + np.roll(inward, 1)) / (1 + (inward / np.roll(inward, 1)).real)
    corners = corners + inset * mitre
    outline = as_rows(np.linspace(corners, np.roll(corners, -1), 16, endpoint=False))
    rooms = room_at(grid_map, to_cells(grid_map, as_rows(on_body(poses, outline))))
    return rooms.reshape(len(poses), -1).min(axis=1) - inset


def assert_drivable(plan, grid_map, start, goal=None):
    """What every plan for a robot with a shape must be."""
    poses, robot = plan.poses, plan.settings.robot
    assert tuple(poses[0, : len(start)]) == tuple(start)
    if goal is not None:
        assert tuple(poses[-1, : len(goal)]) == tuple(goal)
    turns = np.angle(np.exp(1j * np.diff(poses[:, 2])))
    steps = np.diff(poses[:, :2], axis=0) @ (1, 1j) * np.exp(-1j * (poses[:-1, 2] + turns / 2))
    assert (abs(steps.imag) < 1e-6).all()
    assert (abs(steps) <= (plan.settings.pose_spacing or grid_map.resolution) + 1e-6).all()
    assert (abs(turns) * robot.turning_radius <= 1.001 * abs(steps) + 1e-6).all()
    assert robot.allow_reverse or (steps.real > -1e-7).all()
    kept = np.r_[~plan.cramped[:1], ~plan.cramped & ~np.roll(plan.cramped, -1)]
    if kept.any():
        least = gaps(poses[kept], robot, grid_map).min()
        assert least >= robot.safety_margin - grid_map.resolution / 4
