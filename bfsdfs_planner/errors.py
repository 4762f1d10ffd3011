"""Every way that planning can fail. The failures of a request mirror Nav2's error codes."""


class PlanningError(Exception):
    """The base of all our errors. Its text is one line that names the cause."""


class InvalidInput(PlanningError, ValueError):
    """A file, message or argument that makes no sense, or is past a limit."""


class InvalidMap(InvalidInput):
    """A map that is malformed or cannot be read."""


class InvalidSetting(InvalidInput):
    """A setting out of its range, or at odds with another."""


class InvalidPlanner(InvalidSetting):
    """An algorithm that does not exist, or is of the wrong kind for the request."""


class InvalidZone(InvalidInput):
    """A zone that is empty or malformed, or crosses itself."""


class InvalidRooms(InvalidInput):
    """A rooms file that is malformed, cannot be read, or does not fit the map."""


class AlgorithmError(PlanningError):
    """An algorithm, such as a plug-in, returned something malformed or unsafe."""


class TFError(PlanningError):
    """A pose that cannot be brought into the map's frame."""


class StartOutsideMap(PlanningError):
    """The start is not on the map."""


class GoalOutsideMap(PlanningError):
    """The goal is not on the map."""


class StartOccupied(PlanningError):
    """The start is blocked, or the robot cannot get clear of the walls from there."""


class GoalOccupied(PlanningError):
    """The robot fits nowhere within the goal's tolerance."""


class NoValidPath(PlanningError):
    """No safe way leads to the goal or the zone."""


class NoViapointsGiven(PlanningError):
    """A route through poses was asked for, with no poses."""


class TimedOut(PlanningError):
    """Planning was stopped at its time limit. A path may still exist."""


class Cancelled(PlanningError):
    """The caller gave up on the request."""
