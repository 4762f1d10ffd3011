"""All that one robot has covered in a fleet's job, kept until the job ends.

The coordinator says how much of it has arrived. So nothing is lost with a message, or with a
coordinator that had not saved it yet.
"""

import math

import numpy as np

from ..mission.mission import Mission
from ..mission.record import ToolTrack, strokes_over, whole_centimetres
from ..mission.tasks.search import Search
from ..model.gridmap import OCCUPIED, GridMap, project

MOST_SENT = 150  # strokes in one heartbeat, which then fits one or two packets
UNKNOWN_ERROR = 1.0  # metres, for a stroke whose error was never measured; it counts as narrowest
SEARCH_PERIOD = 3.0  # seconds between entries for the floor that a search has had in view


class StrokeLog:
    """A row has a start's x and y, an end's x and y, the width, and the error of the pose."""

    def __init__(self) -> None:
        self._rows: list[list[float]] = []
        self._measured = 0  # how many rows have an error that is final
        self._track: ToolTrack | None = None
        self._searched: GridMap | None = None  # as far as it is in the log
        self._searched_at = -math.inf

    def __len__(self) -> int:
        return self._measured

    def rows_from(self, first: int) -> np.ndarray:
        return np.reshape(self._rows[first : min(first + MOST_SENT, len(self))], (-1, 6))

    def follow(self, mission: Mission) -> None:
        """Call at every tick of the robot's share."""
        task, executor, robot = mission.task, mission.executor, mission.context.robot
        assert mission.job
        if isinstance(task, Search):
            is_driving = executor is not None and executor.course is not None
            if mission.context.clock.now - self._searched_at >= SEARCH_PERIOD * is_driving:
                self._searched_at = mission.context.clock.now
                self._add_searched(task.searched.as_grid())
            return
        shape = mission.job.request.settings.robot
        self._track = self._track or ToolTrack(shape)
        pose = None if robot.is_pose_in_doubt else robot.pose
        if stroke := self._track.stroke_to(pose, executor is not None and executor.tool_works):
            self._rows.append([*stroke[0], *stroke[1], shape.tool_width, robot.sideways_error])
            self._measure(robot.localiser_error)

    def flush(self) -> None:
        """The robot has stopped work, so no error is going to be measured."""
        self._measure(UNKNOWN_ERROR)

    def _measure(self, localiser_error: float) -> None:
        while self._measured < len(self._rows):
            row = self._rows[self._measured]
            error = localiser_error if math.isinf(row[5]) else row[5]
            if math.isinf(error):
                return
            row[5] = whole_centimetres(error)
            self._measured += 1

    def _add_searched(self, searched: GridMap | None) -> None:
        if searched is None or searched == self._searched:
            return
        is_new = searched.cells == OCCUPIED
        if before := self._searched:
            is_new &= ~project(before.cells == OCCUPIED, before.frame, searched.frame, is_new.shape)
        strokes = strokes_over(GridMap(is_new * OCCUPIED, searched.resolution, searched.origin))
        columns = [strokes[name] for name in ("start", "end", "width", "error")]
        self._rows += np.column_stack(columns).tolist()
        self._searched, self._measured = searched, len(self._rows)
