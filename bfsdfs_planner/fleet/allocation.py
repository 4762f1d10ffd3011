"""Who is to do which floor. There is one rule: a robot with nothing to do takes work.

It takes floor that nobody is working on, if there is any, and otherwise part of the floor of the
robot that has most left. At the start all floor is of the first kind, and so is that of a robot
that has failed, gone to charge or fallen silent. If that robot comes back, it still has what
nobody has taken.
"""

from dataclasses import dataclass

import numpy as np

from .._kernels import Cancel, nearest_within
from ..coverage.left_out import ROOM_AREA, Patch
from ..division.floor import SharedFloor
from ..division.share import Share
from ..division.team import Teammate
from ..mission.blockages import Blockage
from ..mission.obstacles import MARK, SAME_SPOT
from ..mission.record import CoverageRecord
from ..model.geometry import nearest_cell
from ..support.threads import Mutable
from .messages import ShareResult

NOBODY, SETTLED = 0, -1  # as owners; the robots have numbers from 1
MOST_TRIES = 2  # at floor that a robot was kept from
LEAST_HELP = 30.0  # seconds of work; to take less would not make up for planning afresh
MOST_ASKED = 3  # of the robots with most left, in one step
BESIDE_A_ROBOT = 0.9  # metres from its rim, within which one that is parked keeps others from floor


@dataclass(frozen=True, eq=False)
class Hand:
    """A robot that is there to work. It is idle if it has no `time_left`."""

    number: int
    teammate: Teammate
    time_left: float | None
    share: int  # the number of the share that it has


class Allocation(Mutable):
    """Its grids have the cells of the record's `site`. Its methods run on a worker, on a copy."""

    def __init__(self, floor: SharedFloor, record: CoverageRecord) -> None:
        self.floor, self._frame, self._window = floor, record.site.frame, record.window
        self.owners = np.zeros(record.asked.shape, dtype=np.int16)
        self.waived = record.waived.copy()
        self.marks = np.empty(0, dtype=MARK)  # of the things that the robots have met
        self._blockages = np.empty((0, 4))
        self._tries = np.zeros(record.asked.shape, dtype=np.uint8)
        self._asked: set[tuple[int, ...]] = set()  # shares that had nothing to spare, and for whom

    def release(self, number: int) -> None:
        """The robot has forgotten its share."""
        self.owners[self.owners == number] = NOBODY

    def settle(self, number: int, result: ShareResult, parked: np.ndarray) -> None:
        """A robot has done all that it can. Another may still have a try at what it was kept from.

        The floor beside robots that are parked, as discs x, y, radius, is done if they leave.
        """
        is_own = self.owners == number
        self.waived |= is_own & result.waived.cells_on(self._frame, is_own.shape)
        self._tries[is_own] += MOST_TRIES if result.is_complete else 1
        self._tries[is_own & self._beside(parked)] = MOST_TRIES - 1
        self.owners[is_own] = np.where(self._tries[is_own] >= MOST_TRIES, SETTLED, NOBODY)
        self.marks = np.concatenate([self.marks, marks_from(result.marks)])
        self._blockages = np.vstack([result.blockages, self._blockages])

    def blockage_before(self, patch: Patch) -> Blockage | None:
        """What has last kept a robot from some floor."""
        is_in_patch = nearest_within(self._blockages[:, :2], patch.points, SAME_SPOT * 2) >= 0
        if not is_in_patch.any():
            return None
        x, y = self._blockages[is_in_patch.argmax(), 2:].tolist()
        return Blockage((x, y), since=0.0, seen=0.0)

    def share_out(
        self, record: CoverageRecord, hands: list[Hand], parked: np.ndarray, cancel: Cancel
    ) -> dict[int, Share]:
        """The new shares of the robots whose floor changes."""
        to_do, before = self.to_do(record), self.owners.copy()
        idle = [hand for hand in hands if hand.time_left is None]
        busy = [hand for hand in hands if hand.time_left is not None]
        is_unattended = to_do & ~np.isin(before, [SETTLED, *(hand.number for hand in busy)])
        is_unattended &= ~(self._beside(parked) & (self._tries > 0))
        if idle and is_unattended.any():
            idle = self._divide(is_unattended, idle, None, cancel)

        for owner in sorted(busy, key=lambda hand: -(hand.time_left or 0))[:MOST_ASKED]:
            question = (owner.share, *(hand.number for hand in idle))
            if idle and (owner.time_left or 0) > 2 * LEAST_HELP and question not in self._asked:
                self._asked.add(question)
                idle = self._divide(to_do & (before == owner.number), idle, owner, cancel)

        is_changed = before != self.owners
        numbers = np.union1d(before[is_changed], self.owners[is_changed])
        return {
            number: Share.of(self.owners == number, self._frame)
            for number in numbers[numbers > NOBODY].tolist()
        }

    def to_do(self, record: CoverageRecord) -> np.ndarray:
        """Slivers between lanes are left to the robot that has driven those."""
        return record.solid(record.missing * ~self.waived)

    def is_left_to(self, numbers: list[int], record: CoverageRecord) -> bool:
        """Whether some robots still have floor to do, which no other has taken."""
        is_left = self.to_do(record) & np.isin(self.owners, numbers)
        return bool(np.count_nonzero(is_left) * self._frame.resolution**2 >= ROOM_AREA)

    def _divide(
        self, wanted: np.ndarray, idle: list[Hand], owner: Hand | None, cancel: Cancel
    ) -> list[Hand]:
        """Give some floor to idle robots, less what stays its owner's. Returns those still idle."""
        on_grid = np.zeros(self.floor.grid.cspace.shape, dtype=bool)
        on_grid[self._window] = wanted
        team = [hand.teammate for hand in (*idle, owner) if hand]
        allotments = self.floor.divide(team, on_grid, cancel)
        still_idle = []
        for hand, allotment in zip(idle, allotments, strict=False):
            if allotment.share and (not owner or allotment.work_seconds >= LEAST_HELP):
                cells = allotment.share.cells_on(self._frame, wanted.shape)
                self.owners[cells & wanted] = hand.number
            else:
                still_idle.append(hand)
        return still_idle

    def _beside(self, discs: np.ndarray) -> np.ndarray:
        is_beside = np.zeros(self.owners.shape, dtype=bool)
        for x, y, radius in discs.tolist():
            centre = self._frame.to_cells((x, y))
            reach = (radius + BESIDE_A_ROBOT) / self._frame.resolution
            left, low = nearest_cell(centre - reach).clip(0)
            right, high = nearest_cell(centre + reach + 1).clip(0)
            is_beside[low:high, left:right] = True
        return is_beside


def rows_of(marks: np.ndarray) -> np.ndarray:
    """Marks as a `ShareResult` has them, thinned out."""
    places = np.round(marks["at"] / SAME_SPOT) * SAME_SPOT
    return np.unique(np.column_stack([places, marks["is_felt"], marks["is_drop"]]), axis=0)


def marks_from(rows: np.ndarray) -> np.ndarray:
    marks = np.zeros(len(rows), dtype=MARK)
    marks["at"], marks["is_felt"], marks["is_drop"] = rows[:, :2], rows[:, 2], rows[:, 3]
    return marks
