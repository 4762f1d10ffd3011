"""Reads the values of a rooms file from YAML's nodes, in the many ways that people type them.

All values arrive as text, so that a room may be called `no` or `010`.
"""

import math
import re
from itertools import chain

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode
from yaml.reader import ReaderError

from ..errors import InvalidRooms
from ..model.room import check_printable, plain_name
from ..support.limits import MAX_ROOMS_FILE, MAX_ZONE_CORNERS

MAX_COORDINATE = 1e9  # metres, as for a map's origin
CORNER_FORM = "write each corner as [x, y], in metres with a decimal point"
POSE_FORM = "write [x, y] or [x, y, yaw], in metres and radians with a decimal point"


def compose(text: str) -> Node | None:
    """The top node of the text, or None if it holds only comments."""
    try:
        top = yaml.compose(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InvalidRooms(_syntax_fault(text, error)) from None
    if top is not None:
        _check_size_without_aliases(top)
    return top


def _check_size_without_aliases(top: Node) -> None:
    """An alias such as `*hall` repeats a value, so a small file can cost as much as a huge one."""
    sizes: dict[Node, int] = {}

    def size_of(node: Node) -> int:
        """The fewest characters that it takes to write the node out."""
        if isinstance(node, ScalarNode):
            return len(node.value) + 1
        if node not in sizes:
            is_mapping = isinstance(node, MappingNode)
            children = chain.from_iterable(node.value) if is_mapping else node.value
            sizes[node] = 1 + sum(size_of(child) for child in children)
        return sizes[node]

    try:
        size = size_of(top)
    except RecursionError:
        raise InvalidRooms("a value holds itself or is nested too deeply; write it out") from None
    if size > MAX_ROOMS_FILE:
        raise InvalidRooms(
            f"with its aliases written out, it is larger than the limit of {MAX_ROOMS_FILE:,} "
            "bytes; give it fewer rooms or fewer corners"
        )


def _syntax_fault(text: str, error: Exception) -> str:
    if isinstance(error, ReaderError):
        line = text.count("\n", 0, error.position) + 1
        return f"line {line} holds U+{error.character:04X}, which cannot be printed; remove it"
    mark = getattr(error, "context_mark", None) or getattr(error, "problem_mark", None)
    if "block" in str(getattr(error, "context", "")):  # its mark is only where the block began
        mark = getattr(error, "problem_mark", mark)
    if mark is None:
        return "this is not valid YAML"
    names = re.findall(r"name: *(\S.*?)\s*$", text[: mark.index], re.M)
    entry = f", in or after the entry {names[-1]!r}" if names else ""
    return f"this is not valid YAML at line {mark.line + 1}{entry}; check the brackets and indents"


def line_of(node: Node) -> int:
    return int(node.start_mark.line) + 1


def is_empty(node: Node) -> bool:
    return not node.value or (isinstance(node, ScalarNode) and node.value.lower() in ("null", "~"))


def read_key(node: Node) -> str:
    """A key in its usual spelling, such as `no_go` for `No-go`."""
    word = plain_name(read_text(node, "a key").replace("-", " ")).replace(" ", "_")
    return {"polygons": "polygon"}.get(word, word)


def read_keys(node: MappingNode) -> dict[str, Node]:
    keys = {}
    for key, value in node.value:
        word = read_key(key)
        if word in keys:
            raise InvalidRooms(f"`{word}` is given again at line {line_of(key)}; keep one")
        keys[word] = value
    return keys


def read_polygons(node: Node) -> list[list[list[float]]]:
    """One polygon, or a list of them."""
    items = node.value if isinstance(node, SequenceNode) else []
    is_list = bool(items) and all(
        isinstance(item, SequenceNode) and not all(isinstance(x, ScalarNode) for x in item.value)
        for item in items
    )
    polygons = items if is_list else [node]
    sizes = [len(each.value) for each in polygons if isinstance(each, SequenceNode)]
    if sum(sizes) > 2 * MAX_ZONE_CORNERS:
        raise InvalidRooms(f"its polygon passes the limit of {MAX_ZONE_CORNERS} corners")
    return [read_corners(polygon) for polygon in polygons]


def read_corners(node: Node) -> list[list[float]]:
    if isinstance(node, MappingNode):
        raise InvalidRooms(f"its polygon must be a list of corners; {CORNER_FORM}")
    items = node.value if isinstance(node, SequenceNode) else [node]
    if all(isinstance(item, ScalarNode) for item in items):
        # To YAML, `[(0, 0), (1, 0)]` is four texts and `- 0, 0` is one.
        texts = [item.value for item in items]
        texts = re.findall(r"[(\[]([^()\[\]]*)[)\]]", ", ".join(texts)) or texts
        rows = [re.findall(r"[^\s,;]+", text) for text in texts if text]
        if all(len(row) == 1 for row in rows):
            flat = [row[0] for row in rows]
            rows = [flat[first : first + 2] for first in range(0, len(flat), 2)]
    else:
        rows = [_coordinates(item) for item in items]
    for number, row in enumerate(rows, start=1):
        if len(row) != 2:
            raise InvalidRooms(f"corner {number} has {len(row)} numbers, not 2; {CORNER_FORM}")
    corners = [[_parsed(text, f"corner {n}") for text in row] for n, row in enumerate(rows, 1)]
    return corners[:-1] if corners[:1] == corners[-1:] else corners


def read_pose(node: Node) -> tuple[float, ...]:
    """x, y or x, y, yaw."""
    if isinstance(node, MappingNode):
        keys = read_keys(node)
        if keys.keys() not in ({"x", "y"}, {"x", "y", "yaw"}):
            raise InvalidRooms(f"its position has the keys {', '.join(keys)}; {POSE_FORM}")
        texts = [read_text(keys[axis], axis) for axis in ("x", "y", "yaw") if axis in keys]
    else:
        items = node.value if isinstance(node, SequenceNode) else [node]
        texts = re.findall(r"[^\s,;()\[\]]+", " ".join(read_text(x, "a number") for x in items))
    if len(texts) not in (2, 3):
        raise InvalidRooms(f"its position has {len(texts)} numbers; {POSE_FORM}")
    x, y, *yaws = (_parsed(text, "its position") for text in texts)
    return (x, y, *(_checked_angle(yaw, "its yaw") for yaw in yaws))


def _coordinates(corner: Node) -> list[str]:
    if isinstance(corner, MappingNode):  # as `ros2 topic echo` prints a point
        keys = read_keys(corner)
        return [read_text(keys[axis], axis) for axis in "xy" if axis in keys]
    if isinstance(corner, SequenceNode):
        return [word for item in corner.value for word in read_text(item, "a coordinate").split()]
    return re.findall(r"[^\s,;()]+", corner.value)


def read_angle(node: Node, what: str) -> float | None:
    if is_empty(node) or read_text(node, what).lower() == "auto":
        return None
    return _checked_angle(read_number(node, what), what)


def _checked_angle(angle: float, what: str) -> float:
    if abs(angle) > math.tau:
        raise InvalidRooms(
            f"{what} is {angle:g}, but it is in radians; "
            f"for {angle:g} degrees, write {math.radians(angle):.4f}"
        )
    return angle


def read_text(node: Node, what: str) -> str:
    if not isinstance(node, ScalarNode):
        raise InvalidRooms(f"{what} at line {line_of(node)} must be a single value")
    # JSON writes a character such as an emoji as two escapes, which PyYAML leaves apart.
    as_utf16 = str(node.value).strip().encode("utf-16", "surrogatepass")
    text = as_utf16.decode("utf-16", "surrogatepass")
    check_printable(text, what)
    return text


def read_number(node: Node, what: str) -> float:
    return _parsed(read_text(node, what), what)


def _parsed(text: str, what: str) -> float:
    try:
        number = float(text.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        number = math.nan
    if not abs(number) <= MAX_COORDINATE:
        raise InvalidRooms(f"{what} holds {text!r}; write a plain number, such as 2 or 1.5")
    return number
