"""What RViz shows of the simulated world: the robot, people, boxes and the fire."""

from itertools import pairwise

from geometry_msgs.msg import Point
from scipy.spatial import ConvexHull
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from ...model.geometry import Pose
from ...model.robot import Robot
from ...sim import people
from ...sim.simulator import Simulator
from ...support import colours
from ..messages.convert import to_pose
from .markers import ball, delete_all, marker

HEIGHT = 0.15  # metres


def scenery(robot: Simulator, map_frame: str) -> MarkerArray:
    """The robot is drawn at its true pose. RViz shows where it believes to be by TF."""
    on_map, options = Header(frame_id=map_frame), robot.options
    shapes = [delete_all(on_map)]
    shapes += _body(on_map, robot.pose, robot.shape)
    if options.target:
        shapes.append(ball(on_map, "target", colours.FIRE, options.target))
    for index, (low, high) in enumerate(options.boxes):
        box = marker(on_map, "obstacles", Marker.CUBE, colours.OBSTACLE, HEIGHT)
        box.id, box.pose = index, to_pose((low[0] + high[0]) / 2, (low[1] + high[1]) / 2, 0)
        box.scale.x, box.scale.y = (high - low).tolist()
        box.pose.position.z = HEIGHT / 2
        shapes.append(box)
    for index, person in enumerate(robot.people):
        figure = marker(on_map, "people", Marker.CYLINDER, colours.PERSON, 2 * people.RADIUS)
        figure.id, figure.pose = index, to_pose(*person.place, 0)
        figure.scale.z, figure.pose.position.z = HEIGHT, HEIGHT / 2
        shapes.append(figure)
    return MarkerArray(markers=shapes)


def _body(header: Header, pose: Pose, robot: Robot) -> list[Marker]:
    """A disc or the footprint, with an arrow on top that shows the heading."""
    radius = max(robot.radius, 0.025)
    body = marker(header, "robot", Marker.CYLINDER, colours.ROBOT, 2 * radius)
    body.scale.z = HEIGHT
    if robot.footprint:
        body = marker(header, "robot", Marker.TRIANGLE_LIST, colours.ROBOT, 1.0)
        hull = robot.outline[ConvexHull(robot.outline).vertices].tolist()
        fan = [corner for side in pairwise(hull[1:]) for corner in (hull[0], *side)]
        body.points, radius = [Point(x=x, y=y) for x, y in fan], radius / 2
    body.pose = to_pose(*pose)
    body.pose.position.z = HEIGHT / 2
    arrow = marker(header, "heading", Marker.ARROW, colours.HEADING, 0.3 * radius)
    arrow.pose = to_pose(*pose)
    arrow.points = [Point(x=x * radius, z=1.2 * HEIGHT) for x in (-0.7, 0.9)]
    arrow.scale.y = arrow.scale.z = 0.9 * radius  # the head's width and length
    return [body, arrow]
