"""Gathers what the picture of a report shows."""

from ..errors import InvalidInput
from ..rooms.figures import ReportView
from .mission import Mission


def view_of(mission: Mission) -> ReportView:
    report, world, job = mission.report, mission.context.world, mission.job
    if not (report and world and job and mission.task):
        raise InvalidInput("there is no report to draw: no job has ended")
    return report.view(world, mission.task.coverage, job.rooms or ())
