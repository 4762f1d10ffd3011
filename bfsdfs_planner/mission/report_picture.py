"""Gathers what the picture of a report shows."""

from ..errors import InvalidInput
from ..model.geometry import nearest_cell
from ..rooms.report_view import ReportView
from .mission import Mission


def view_of(mission: Mission) -> ReportView:
    report, world, task = mission.report, mission.context.world, mission.task
    if report is None or world is None:
        raise InvalidInput("there is no report to draw: no job has ended")
    covered = left = None
    if task and (coverage := task.coverage):
        is_left = (coverage.asked > 0) & (2 * coverage.missing > coverage.asked)
        lost = coverage.lost[2 * coverage.lost[:, 3] > coverage.lost[:, 2], :2]
        cells = nearest_cell(coverage.site.frame.to_cells(lost))[:, ::-1]
        rows, columns = cells[((cells >= 0) & (cells < is_left.shape)).all(axis=1)].T
        is_left[rows, columns] = True
        covered, left = coverage.covered_grid(), coverage.grid_of(is_left)
    undone = [part for room in report.rooms if room.floor_coverage < 0.5 for part in room.left]
    return ReportView(
        grid_map=world.grid_map,
        title=report.message,
        rooms=(mission.job and mission.job.rooms) or (),
        notes={
            room.name: f"{room.floor_coverage:.0%} in {room.time:.0f} s" for room in report.rooms
        },
        covered=covered,
        left=left,
        blocked_at=[part.blocked_at for part in (*report.left, *undone) if part.blocked_at],
    )
