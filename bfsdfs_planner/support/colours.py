"""The tutorials' colours, and ours beside them, for pictures and for RViz."""

START = "#1a9e3f"
GOAL = "#e02424"
FIRE = "#ff8c00"
OBSTACLE = "#000000"
ROBOT = "#8e24aa"
HEADING = "#ffffff"
PERSON = "#795548"
PATH = "#1746d1"
BRANCH = "#5aa2f0"
REVERSE = "#e07b00"
TRAVEL = "#8a8f98"
EXPLORED = "#cfe6fb"
EXPLORED_LAST = "#5cc8b4"
FRONTIER = "#35b8c4"
WAITING = "#ff6d00"  # the frontier in RViz, where explored nodes shade toward FRONTIER's hue
MISSED = "#f0329b"
OUT_OF_REACH = "#f6e7b4"
UNKNOWN = "#c9cdd2"
KEEP_OUT = "#f2b8b5"
ZONE = "#00897b"
FENCE = "#c77700"
DOCK = "#37474f"
PLACE = "#ad1457"
COVERED = "#bfe3c6"
LEFT = "#f7a8cf"
ROOMS = ("#a9cdf0", "#fbd0a0", "#f4b6b6", "#d3c2ea", "#f3eba0", "#a8e3df", "#dcc6b4", "#b9bdf2")
# One for each robot of a fleet, in turn. The first six also differ to colour-blind eyes.
ROBOTS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#7b3294", "#8c510a", "#5c8001", "#c2185b", "#37474f", "#00acc1"),
)
PAPER = "#f4f5f7"
TEXT = "#16202b"
BUTTON = "#c4d7f5"


def rgb(colour: str) -> tuple[float, float, float]:
    red, green, blue = bytes.fromhex(colour[1:])
    return red / 255, green / 255, blue / 255


def of_robot(index: int) -> str:
    """The colour of a fleet's robot, counted from 0."""
    return ROBOTS[index % len(ROBOTS)]


def tinted(colour: str, strength: float) -> str:
    """The colour thinned with white; at a strength of 1 it is unchanged."""
    return "#" + bytes(round(255 * (1 - strength * (1 - part))) for part in rgb(colour)).hex()
