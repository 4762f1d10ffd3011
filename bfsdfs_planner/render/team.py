"""Several robots on one backdrop, each in its own colour: finished, or as they drive."""

from typing import Literal

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ..division.team import robot_names
from ..division.team_plan import TeamPlan
from ..model.gridmap import GridMap
from ..planning.plan import Plan
from ..support import colours
from .backdrop import Backdrop, Sheet, Subject
from .plans import MAX_WALK_FRAMES, RobotMark, line_along, line_width, record_gif, save_still

SHARE_TINT, SWATH_TINT = 0.18, 0.45  # of a robot's colour, on white
SWATH_SHOWN = 0.8  # of the tool's width, so that the lanes can be told apart


def draw_team(backdrop: Backdrop, team: TeamPlan, file_format: str) -> bytes:
    sheet = _sheet(backdrop, team, dpi=130)
    (panel,) = sheet.panels
    for index, share in enumerate(team.shares):
        if share:
            tint = colours.tinted(colours.of_robot(index), SHARE_TINT)
            cells = GridMap(
                np.zeros_like(share.cells, np.int8), share.resolution, share.frame.origin
            )
            sheet.paint(panel, cells, {"": (tint, share.cells)})
    sheet.paint_uncovered(panel, sheet.subjects[0])
    width = line_width(team.metrics.length, sum(len(plan.poses) for plan in team.plans))
    for index, plan in enumerate(team.plans):
        colour = colours.of_robot(index)
        for dashes, chosen in _strokes(plan, team):
            points = line_along(plan.poses, chosen)
            panel.plot(*points.T, dashes, color=colour, lw=width, zorder=2)
        outlines = plan.outlines()  # a route has them all along its way
        for corners in outlines if team.uncovered is None else outlines[:1] + outlines[-1:]:
            panel.fill(*corners.T, fill=False, ec=colour, lw=1, zorder=3)
        panel.plot(*plan.poses[0, :2], "o", color=colour, ms=9, mec="white", zorder=5)
    if team.uncovered is not None:
        sheet.add_to_legend("travelling", colours.TRAVEL, line=":")
    _mark_ends(sheet, panel)
    sheet.lay_out()
    return save_still(sheet, file_format)


def animate_team(backdrop: Backdrop, team: TeamPlan) -> bytes:
    """All robots drive at once, by one clock."""
    sheet = _sheet(backdrop, team, dpi=80)
    return record_gif(sheet, [_TeamAnimation(sheet, team)])


def _sheet(backdrop: Backdrop, team: TeamPlan, dpi: int) -> Sheet:
    plans, metrics = team.plans, team.metrics
    job = backdrop.job or plans[0].settings.algorithm
    heading = f"{job} by {len(plans)} robots: {metrics.estimated_time:.0f} s"
    points = np.vstack([plan.poses[:, :2] for plan in plans])
    sheet = Sheet(
        backdrop, [Subject(heading, plans[0].settings, points, metrics, team.uncovered)], dpi
    )
    if len(plans) <= len(colours.ROBOTS):  # else the colours repeat
        for index, name in enumerate(robot_names(len(plans))):
            sheet.add_to_legend(name, colours.of_robot(index), "o", "-")
    return sheet


def _strokes(plan: Plan, team: TeamPlan) -> list[tuple[Literal["-", ":"], np.ndarray]]:
    """The segments to draw with a solid line, and those for a dotted one."""
    if team.uncovered is None:
        return [("-", np.ones_like(plan.working))]
    return [("-", plan.working), (":", ~plan.working)]


def _mark_ends(sheet: Sheet, panel: Axes) -> list[Line2D]:
    """The fire, and each goal in the colour of its robot."""
    pins = sheet.mark_ends(panel, None)
    for index, goal in enumerate(sheet.backdrop.team_goals):
        colour = colours.of_robot(index)
        pins += panel.plot(*goal[:2], "*", color=colour, ms=15, mec="white", zorder=4.8)
        sheet.add_to_legend("goal", colours.TRAVEL, "*")
    return pins


class _TeamAnimation:
    length = MAX_WALK_FRAMES

    def __init__(self, sheet: Sheet, team: TeamPlan) -> None:
        self.sheet, self.team = sheet, team
        (self.panel,) = sheet.panels
        self.pins = _mark_ends(sheet, self.panel)
        self.robots, self.trails = [], []
        for index, plan in enumerate(team.plans):
            colour = colours.of_robot(index)
            self.robots.append(RobotMark(self.panel, plan.settings.robot, colour))
            tint = colours.tinted(colour, SWATH_TINT)
            self.trails += self.panel.plot([], [], color=tint, lw=2, solid_capstyle="round")
        clock = np.linspace(0, team.metrics.estimated_time, self.length)
        self.stops = [np.searchsorted(times, clock + 1e-6) - 1 for times in team.times]

    def fit(self) -> None:
        scale = self.sheet.points_per_metre(self.panel)
        for plan, robot, trail in zip(self.team.plans, self.robots, self.trails, strict=True):
            robot.fit(scale)
            if self.team.uncovered is not None:
                trail.set_linewidth(SWATH_SHOWN * plan.settings.tool_width * scale)

    def artists(self, frame: int) -> tuple[list[Artist], list[Artist]]:
        robots = []
        for index, plan in enumerate(self.team.plans):
            first, last = self.stops[index][[max(frame - 1, 0), frame]]
            _, shown = _strokes(plan, self.team)[0]
            tool = plan.settings.robot.tool_at(plan.poses[first : last + 1])
            self.trails[index].set_data(*line_along(tool, shown[first:last]).T)
            robots.append(self.robots[index].at(plan.poses[last]))
        return [*self.trails], [*self.pins, *robots]
