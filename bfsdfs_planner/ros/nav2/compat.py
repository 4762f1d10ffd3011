"""The differences in nav2_msgs from Humble to Lyrical. Each is found from the message itself."""

from typing import Any

from geometry_msgs.msg import PoseStamped

from ... import errors

# The names of the result's constants. Anything else is UNKNOWN.
CODES: dict[type, str] = {
    errors.InvalidPlanner: "INVALID_PLANNER",
    errors.TFError: "TF_ERROR",
    errors.StartOutsideMap: "START_OUTSIDE_MAP",
    errors.GoalOutsideMap: "GOAL_OUTSIDE_MAP",
    errors.StartOccupied: "START_OCCUPIED",
    errors.GoalOccupied: "GOAL_OCCUPIED",
    errors.TimedOut: "TIMEOUT",
    errors.NoValidPath: "NO_VALID_PATH",
    errors.NoViapointsGiven: "NO_VIAPOINTS_GIVEN",
}


def goals_of(request: Any) -> list[PoseStamped]:
    if hasattr(request, "goal"):
        return [*getattr(request, "viapoints", ()), request.goal]  # viapoints came with Lyrical
    return list(getattr(request.goals, "goals", request.goals))  # a nav_msgs/Goals since Kilted


def set_error(result: Any, error: Exception) -> None:
    if hasattr(result, "error_code"):  # Humble has no error fields
        result.error_code = getattr(result, CODES.get(type(error), "UNKNOWN"))
        result.error_msg = str(error)


def error_of(result: Any) -> str:
    """The name of a FollowPath result's error code; empty on Humble."""
    code = getattr(result, "error_code", 0)
    names = [name for name in dir(result) if name.isupper() and getattr(result, name) == code]
    return names[0] if code and names else ""
