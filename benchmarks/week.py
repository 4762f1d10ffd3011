"""A simulated week with a job each day, and nobody to help, judged by the true track.

As under cron and systemd, each job is started once, and once more if its processes were killed.
"""

import argparse
import math
import tempfile
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import yaml

from bfsdfs_planner import GridMap, load_map
from bfsdfs_planner.maps.bundled import HALF_WALL, ROOMS
from bfsdfs_planner.mission.history import History, read_history
from bfsdfs_planner.mission.options import MissionOptions
from bfsdfs_planner.mission.progress.files import ProgressFiles
from bfsdfs_planner.mission.report import Report
from bfsdfs_planner.model.geometry import placed, runs
from bfsdfs_planner.planning.request import Request, World
from bfsdfs_planner.sim.dock import DOCK_DEPTH
from bfsdfs_planner.sim.options import SimulatorOptions
from bfsdfs_planner.sim.simulator import Simulator
from bfsdfs_planner.sim.trial import TICK, Trial

from .common import heading, print_machine, robot_settings, row
from .truth import Truth, draw_track, furnished, gaps_to_box

Box = tuple[float, float, float, float]  # left, bottom, right, top

ROBOT = robot_settings("robots/turtlebot4.yaml")
MONDAY = datetime(2026, 1, 5, 9)
TIME_LIMIT = 4 * 3600  # seconds a day
RESTART_DELAY = 10.0  # seconds
END_OF_NIGHT = 15.0  # seconds of it that are simulated
FLAT_BATTERY = 0.02
REALLY_DONE = 0.97  # a room that is said to be done has this share truly covered
SURELY_DONE = 0.995  # and one with this share has to be said to be
REPORT_TOLERANCE = 2.0  # points
AT_A_PLACE, WAIT = 0.25, 3.0  # metres and seconds


@dataclass(frozen=True)
class Day:
    what: str
    rooms: tuple[str, ...] = ()  # to sweep; with none, it is a patrol
    laps: int = 1
    things: str = ""
    shut_door: str = ""  # as a thing; what lies behind it is still asked for
    faults: str = "drift"
    has_flat_battery: bool = False  # the charger had no power in the night
    kill_after: float = math.inf  # seconds


@dataclass(frozen=True)
class Site:
    grid_map: GridMap
    rooms: dict[str, Box]
    no_go: Box  # there is a drop in it
    dock: tuple[float, float, float]
    places: dict[str, tuple[float, float]]
    days: list[Day]
    battery_life: float  # seconds
    options: MissionOptions = field(default_factory=MissionOptions)


@dataclass(frozen=True)
class Outcome:
    """What the robot said of a day, and what really happened."""

    day: Day
    date: str
    report: Report
    coverage: float | None  # of the rooms asked for, as they are furnished that day
    mapped_coverage: float | None  # of the same as the map has them, which a report goes by
    room_coverage: dict[str, float]
    visits: dict[str, int]
    touches: int
    gap_to_no_go: float  # metres from the body
    least_charge: float
    is_docked: bool


def house() -> Site:
    every_room = tuple(ROOMS)
    moved = "gone 2 1.6 3 2.2, box 2.7 2 3.7 2.6, gone 9 7.2 9.6 7.8, box 8.2 6.9 8.6 7.3"
    bathroom_door, study_door = "box 5 5.7 5.9 5.8", "box 7.6 5.7 8.5 5.8"
    days = [
        Day("Sweep all rooms", every_room),
        Day("Patrol twice, among people", laps=2, faults="drift, people"),
        Day("Furniture has moved", ("living_room", "study"), things=moved),
        Day("A door is shut", ("bedroom", "bathroom"), things=moved, shut_door=bathroom_door),
        Day(
            "The battery is flat, and a docking fails",
            ("kitchen", "hall"),
            things=moved,
            faults="drift, failed_docking",
            has_flat_battery=True,
        ),
        Day("Killed in mid-job", ("living_room", "kitchen"), things=moved, kill_after=300),
        Day("Patrol, with a door shut", things=moved, shut_door=study_door),
    ]
    return Site(
        load_map("house"),
        {name: tuple(box + HALF_WALL * np.array([-1, -1, 1, 1])) for name, box in ROOMS.items()},
        no_go=(4.6, 2.0, 5.2, 2.8),
        dock=(1.8, 0.65, -math.pi / 2),
        places={"stove": (9.7, 2.8), "desk": (9.8, 6.6), "bed": (2.9, 8), "door": (1.2, 5)},
        days=days,
        battery_life=900,
    )


def corners(box: Box) -> list[list[float]]:
    left, bottom, right, top = map(float, box)
    return [[left, bottom], [right, bottom], [right, top], [left, top]]


def rooms_file(site: Site) -> str:
    return yaml.safe_dump(
        {
            "format_version": 2,
            "rooms": [{"name": name, "polygon": corners(box)} for name, box in site.rooms.items()],
            "no_go": [{"name": "stairs", "polygon": corners(site.no_go)}],
            "dock": list(site.dock),
            "places": [
                {"name": name, "at": list(at), "wait": WAIT} for name, at in site.places.items()
            ],
        }
    )


class Week:
    def __init__(self, site: Site, folder: Path, seed: int) -> None:
        (folder / "rooms.yaml").write_text(rooms_file(site))
        self._site, self._files = site, ProgressFiles(folder / "progress.npz")
        self._settings = replace(ROBOT, rooms_file=str(folder / "rooms.yaml"))
        self._options = SimulatorOptions.of(
            ROBOT,
            scanner="rplidar",
            contact_sensors=True,
            battery_life=site.battery_life,
            dock=site.dock,
            docks_itself=True,
            seed=seed,
        )
        on_charger = (*placed(site.dock, (DOCK_DEPTH, 0)), site.dock[2])
        self._robot = Simulator(site.grid_map, on_charger, self._options)
        self._trial = Trial(World(site.grid_map), self._robot, self._files, site.options)
        self._least_charge = 1.0

    def history(self) -> History:
        return read_history(self._files)

    def live(self, number: int, picture: Path | None = None) -> Outcome:
        """Most of a night is skipped. A robot on its charger is full by the morning."""
        site, robot, trial = self._site, self._robot, self._trial
        day, morning, began = site.days[number], MONDAY + timedelta(days=number), robot.time
        trial.date = lambda: morning.timestamp() + robot.time - began
        stairs = "drop {} {} {} {}".format(*site.no_go)
        things = ", ".join([day.things, day.shut_door, stairs])
        robot.set_world(site.grid_map, replace(self._options, things=things, faults=day.faults))
        charge = (FLAT_BATTERY if day.has_flat_battery else 1.0) * robot.is_charging
        for _ in range(round(END_OF_NIGHT / TICK)):
            robot.battery.share = charge
            trial.step()
        first, touches, self._least_charge = len(trial.track), self._touches(), 1.0

        self._work(day, min(day.kill_after, TIME_LIMIT))
        if trial.mission.is_active and day.kill_after < TIME_LIMIT:
            trial.kill()
            trial.stand(RESTART_DELAY)
            trial.restart()
            self._work(day, TIME_LIMIT)
        if trial.mission.is_active:
            trial.mission.cancel()

        track, tool = np.array(trial.track[first:]), trial.tool[first:]
        coverage, room_coverage = self._coverage(day, day.things, track, tool, picture)
        return Outcome(
            day=day,
            date=f"{morning:%Y-%m-%d}",
            report=trial.mission.report,
            coverage=coverage,
            mapped_coverage=self._coverage(day, "", track, tool, None)[0],
            room_coverage=room_coverage,
            visits={} if day.rooms else {n: visits(track, at) for n, at in site.places.items()},
            touches=self._touches() - touches,
            gap_to_no_go=gaps_to_box(track[:, :2], site.no_go).min() - ROBOT.robot_radius,
            least_charge=self._least_charge,
            is_docked=robot.is_charging,
        )

    def _work(self, day: Day, seconds: float) -> None:
        request = Request(self._settings, task="patrol", details={"laps": day.laps})
        if day.rooms:
            request = Request(replace(self._settings, algorithm="sweep", rooms=day.rooms))
        trial, end = self._trial, self._robot.time + seconds
        trial.mission.start(request)
        while trial.mission.is_active and self._robot.time < end:
            trial.finish(1.0)
            self._least_charge = min(self._least_charge, self._robot.battery.share)

    def _touches(self) -> int:
        return self._robot.collisions + self._robot.bumps + self._robot.brinks

    def _coverage(
        self, day: Day, things: str, track: np.ndarray, tool: list[bool], picture: Path | None
    ) -> tuple[float | None, dict[str, float]]:
        """The share of the day's rooms that is covered, and that of each."""
        site = self._site
        grid_map = furnished(site.grid_map, things + ", box {} {} {} {}".format(*site.no_go))
        truth = Truth(grid_map, site.dock, ROBOT)
        if picture:
            draw_track(picture, grid_map, track, truth.missed(track, tool))
        if not day.rooms:
            return None, {}
        covered = truth.covered(track, tool)
        in_room = {name: truth.gaps_to(site.rooms[name]) == 0 for name in day.rooms}
        asked = np.any(list(in_room.values()), axis=0)
        return covered[asked].mean(), {name: covered[part].mean() for name, part in in_room.items()}


def visits(track: np.ndarray, place: tuple[float, float]) -> int:
    """How often the robot came to a place, and stood there for its time."""
    count = 0
    for start, stop in runs(np.hypot(*(track[:, :2] - place).T) < AT_A_PLACE):
        is_still = np.abs(np.diff(track[start:stop], axis=0)).max(axis=1) < 1e-3
        count += any((end - begin) * TICK >= WAIT - 0.5 for begin, end in runs(is_still))
    return count


def faults_of(outcome: Outcome) -> list[str]:
    """All that went wrong on a day, or was not told truly."""
    day, report = outcome.day, outcome.report
    is_done = all(count == day.laps for count in outcome.visits.values())
    error, said_visits = 0.0, {}
    if outcome.coverage is None:
        said_visits = {place["name"]: place["visits"] for place in report.details["places"]}
    else:
        is_done = outcome.coverage >= REALLY_DONE
        error = 100 * ((report.coverage or 0.0) - outcome.mapped_coverage)
    checks = {
        "it touched something": outcome.touches,
        "it entered the no-go area": outcome.gap_to_no_go <= 0,
        "its battery ran out": outcome.least_charge == 0,
        "it is not on its charger": not outcome.is_docked,
        "it left work that it could have done": not (is_done or day.shut_door),
        f"`{report.outcome}` is untrue": report.outcome
        != ("complete" if is_done else "incomplete"),
        f"the report is {error:+.1f} points off": abs(error) > REPORT_TOLERANCE,
        f"it claims the visits {said_visits}": said_visits != outcome.visits,
    }
    return [fault for fault, has_happened in checks.items() if has_happened]


def faults_of_history(history: History, outcomes: list[Outcome]) -> list[str]:
    entries = []
    for outcome in outcomes:
        entries += [(outcome.date, "interrupted")] * (outcome.day.kill_after < TIME_LIMIT)
        entries.append((outcome.date, outcome.report.outcome))
    kept = [(report.ended[:10], report.outcome) for report in history.reports]
    faults = [] if kept == entries else [f"it lists {kept}"]

    last_done = history.rooms_last_done()
    for room in sorted({name for outcome in outcomes for name in outcome.room_coverage}):
        shares = {outcome.date: outcome.room_coverage.get(room, 0.0) for outcome in outcomes}
        said = last_done.get(room, "")
        is_untrue = said and shares.get(said, 0.0) < REALLY_DONE
        if is_untrue or any(date > said and share >= SURELY_DONE for date, share in shares.items()):
            faults.append(f"{room} was not last done on {said or 'no day'}")
    return faults


def run_week(site: Site, seed: int, pictures: Path | None = None) -> tuple[list[Outcome], History]:
    with tempfile.TemporaryDirectory() as folder:
        week = Week(site, Path(folder), seed)
        outcomes = [
            week.live(number, pictures and pictures / f"week_{seed}_day_{number + 1}.png")
            for number in range(len(site.days))
        ]
        return outcomes, week.history()


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--seeds", type=int, nargs="+", default=[0])
    arguments.add_argument("--pictures", type=Path, metavar="FOLDER")
    given = arguments.parse_args()
    print_machine()
    for seed in given.seeds:
        outcomes, history = run_week(house(), seed, given.pictures)
        heading("Day", "Outcome", "Truly done", "Time", "Least charge", "Gap to no-go", "Faults")
        for outcome in outcomes:
            visited = f"{sum(outcome.visits.values())} of {outcome.day.laps * len(outcome.visits)}"
            row(
                outcome.day.what,
                outcome.report.outcome,
                f"{visited} visits" if outcome.coverage is None else f"{outcome.coverage:.1%}",
                f"{outcome.report.seconds['total'] / 60:.0f} min",
                f"{outcome.least_charge:.0%}",
                f"{100 * outcome.gap_to_no_go:.0f} cm",
                "; ".join(faults_of(outcome)) or "none",
            )
        print(f"\n{history.table()}\n")
        print("Faults of the history:", "; ".join(faults_of_history(history, outcomes)) or "none")


if __name__ == "__main__":
    main()
