"""Markers in our colours."""

import unicodedata

import numpy as np
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker

from ...model.geometry import Point
from ...support import colours
from ..messages import to_pose

TEXT_LEVEL = 0.5  # metres above the floor, and so in front of the robot


def marker(header: Header, name: str, shape: int, colour: str, size: float) -> Marker:
    red, green, blue = colours.rgb(colour)
    made = Marker(
        header=header, ns=name, type=shape, color=ColorRGBA(r=red, g=green, b=blue, a=1.0)
    )
    made.scale.x = made.scale.y = made.scale.z = float(size)
    return made


def ball(header: Header, name: str, colour: str, at: Point, size: float = 0.25) -> Marker:
    made = marker(header, name, Marker.SPHERE, colour, size)
    made.pose = to_pose(at[0], at[1], 0.0)
    return made


def text(header: Header, name: str, colour: str, at: Point, height: float, words: str) -> Marker:
    """Words centred on a point. RViz draws text byte by byte, so it is reduced to ASCII."""
    made = marker(header, name, Marker.TEXT_VIEW_FACING, colour, height)
    made.text = unicodedata.normalize("NFKD", words).encode("ascii", "ignore").decode()
    made.scale.x = 0.6 * height  # RViz takes this for the width of a space
    made.pose = to_pose(at[0], at[1], 0.0)
    made.pose.position.z = TEXT_LEVEL
    return made


def plate(
    header: Header, name: str, colour: str, at: Point, width: float, height: float, level: float
) -> Marker:
    """A flat rectangle centred on a point, at a level above the floor."""
    made = marker(header, name, Marker.CUBE, colour, 0.001)
    made.scale.x, made.scale.y = width, height
    made.pose = to_pose(at[0], at[1], 0.0)
    made.pose.position.z = level
    return made


def triangles_of(quadrilaterals: np.ndarray, level: float, tints: np.ndarray) -> np.ndarray:
    """The points of a TRIANGLE_LIST, from corners [n, 4, 2] and a red, green, blue for each.

    RViz draws points that have their own colours without shading, so the colours are true.
    """
    corners = quadrilaterals[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 2)
    levels, opacities = np.full(len(corners), level), np.ones(len(corners))
    return np.column_stack([corners, levels, tints.repeat(6, axis=0), opacities])


def delete_all(header: Header) -> Marker:
    return Marker(header=header, action=Marker.DELETEALL)
