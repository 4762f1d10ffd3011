"""Seeded missions that mix every fault, judged by the true track."""

import math
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from bfsdfs_planner import GridMap, Plan, Planner, Settings
from bfsdfs_planner.mission.options import MissionOptions
from bfsdfs_planner.mission.outcome import State
from bfsdfs_planner.mission.progress.files import ProgressFiles
from bfsdfs_planner.planning.request import Request, World
from bfsdfs_planner.sim.building import PERSON_RADIUS
from bfsdfs_planner.sim.faults import NAMED, is_due
from bfsdfs_planner.sim.options import SimulatorOptions
from bfsdfs_planner.sim.simulator import Simulator
from bfsdfs_planner.sim.trial import TICK, Trial

from .cases import cases
from .common import heading, parser, print_machine, robot_settings, row
from .generated import make_home
from .truth import Truth

RUNS_A_JOB = 10
SHAPES = ("mower", "car", "waffle")
TIME_LIMIT = 10_000  # seconds
REALLY_COMPLETE = 0.97  # of the floor asked for, by the true track
REPORT_TOLERANCE = 2.0  # points
# Areas in m² of the places where the robot's centre fits, but can't get to.
ROOM_AREA, SMALLEST_ROOM = 2.0, 0.5  # between the two, either outcome is true
LEAST_CUT_OFF = 0.25  # behind a box
CLOSE = 0.35  # metres from the robot's body within which a person is in its way
RESTART_DELAY = 2.0  # seconds
SAVE_PERIOD = 3.0  # seconds of work that a kill may cost


@dataclass(frozen=True)
class Job:
    name: str
    grid_map: GridMap
    start: tuple[float, float, float]
    request: Request
    plan: Plan


@dataclass(frozen=True)
class Script:
    """What goes wrong in one run. Times are seconds from its start."""

    seed: int = 0
    faults: str = "none"
    box: tuple[float, ...] = ()
    box_leaves: float = math.inf
    kill_at: float = math.inf


@dataclass(frozen=True)
class Result:
    label: str
    state: State
    message: str
    collisions: int
    is_false_complete: bool
    is_false_incomplete: bool
    report_error: float  # points of coverage that the report claims beyond the truth
    lost_progress: bool
    seconds: float
    stood: float  # the seconds of those for which it stood for a box, a person or a fault
    estimate: float = math.inf  # the seconds that the job's plan should take


def make_job(data: Path | None, number: int) -> Job:
    """Each twentieth job is a whole home, and each fifth has a robot that is not round.

    The others are trips, and zones to cover, on the maps of `cases` and in generated homes.
    """
    chance, maps = np.random.default_rng(number), cases(data)
    is_whole_home = number % 20 == 19
    if number % 2:
        area = chance.uniform(40, 70) if is_whole_home else 150
        name, (grid_map, start) = f"home {number}", make_home(number, 0.05, area)
    else:
        case = maps[number // 2 % len(maps)]
        name, grid_map, start = case.name, case.load(), case.start
    settings = robot_settings() if chance.random() < 0.5 else Settings(algorithm="astar")
    algorithm = chance.choice(["sweep", "sweep", "sweep", "branch_queue", "branch_stack"])
    if number % 5 == 2:
        shape = SHAPES[number // 5 % len(SHAPES)]
        name, settings = f"{name} {shape}", robot_settings(f"robots/{shape}.yaml")
        algorithm = "sweep"
    covering = replace(settings, algorithm=str(algorithm))

    as_disc = Settings(algorithm="sweep", robot_radius=settings.robot.radius, safety_margin=0.08)
    grid = Planner(grid_map, as_disc).coverage_grid(start)
    places = grid.cspace.frame.to_metres(np.argwhere(grid.region)[:, ::-1])
    planner, is_trip = Planner(grid_map, settings), chance.random() < 0.3 and not is_whole_home
    while True:
        start, other = chance.choice(places, 2).tolist()
        if not (3 < math.dist(start, other) < 12 if is_trip else math.dist(start, other) < 4):
            continue
        start = (*start, chance.uniform(-3, 3))
        if is_trip:
            request = Request(settings, tuple(other))
        elif is_whole_home:
            request = Request(covering)
        else:
            half = chance.uniform(1.0, 1.6, 2)
            zone = other + half * [(-1, -1), (1, -1), (1, 1), (-1, 1)]
            request = Request(covering, None, tuple(map(tuple, zone)))
        plan = request.answer(planner, start, None)
        if is_whole_home or 15 < plan.metrics.estimated_time < 400:
            return Job(name, grid_map, start, request, plan)


def make_script(job: Job, seed: int, seconds: float) -> Script:
    """Each fault with a chance of a half; mostly a box on the path, for a while or for good."""
    chance = np.random.default_rng(seed)
    script = Script(seed, ",".join(name for name in NAMED if chance.random() < 0.5))
    if job.request.is_coverage and chance.random() < 0.3:
        script = replace(script, kill_at=chance.uniform(0.2, 0.8) * seconds)
    path = job.plan.poses[:, :2]
    path = path[np.hypot(*(path - job.start[:2]).T) > job.request.settings.robot.radius + 0.6]
    if len(path) and chance.random() < 0.6:
        centre, half = chance.choice(path), chance.uniform(0.1, 0.25, 2)
        leaves = chance.uniform(0, seconds) + chance.uniform(5, 60)
        box = (*(centre - half).tolist(), *(centre + half).tolist())
        script = replace(script, box=box, box_leaves=leaves if chance.random() < 0.8 else math.inf)
    return script


class Run:
    """One mission, which goes on after a kill with all but the robot and the file thrown away."""

    def __init__(self, job: Job, script: Script, folder: str) -> None:
        self.job, self.script = job, script
        self.options = SimulatorOptions.of(
            job.request.settings, faults=script.faults, seed=script.seed, obstacles=script.box
        )
        self.robot = Simulator(job.grid_map, job.start, self.options)
        store = ProgressFiles(Path(folder, "progress.npz")) if script.kill_at < math.inf else None
        self.trial = Trial(World(job.grid_map), self.robot, store)
        self.track, self.tool = self.trial.track, self.trial.tool
        self.stood = 0.0
        self.lost_progress = False
        self.trial.mission.start(job.request)
        self._drive(min(script.kill_at, TIME_LIMIT))
        if script.kill_at < math.inf and self.trial.mission.state is State.RUNNING:
            self._kill()
            self._drive(TIME_LIMIT)

    @property
    def has_box_stayed(self) -> bool:
        """Whether a box stood until the end, or for longer than a mission waits for one."""
        waits = min(MissionOptions().blocked_timeout, self.robot.time)
        return bool(self.script.box) and self.script.box_leaves >= waits

    def _kill(self) -> None:
        before = self.trial.mission.task.coverage
        self.trial.kill()
        self.trial.stand(RESTART_DELAY)
        self.trial.restart()
        self.trial.mission.start(self.job.request)
        self.stood += RESTART_DELAY
        robot = self.job.request.settings.robot
        may_lose = (SAVE_PERIOD + 1) * robot.max_speed * robot.tool_width
        saved = self.trial.mission.job.record
        self.lost_progress = not saved or saved.floor()[:, 3].sum() > before.missed_area + may_lose

    def _drive(self, until: float) -> None:
        robot = self.robot
        while self.trial.mission.state is State.RUNNING and robot.time < until:
            self.trial.step()
            self.stood += TICK * (robot.velocity == (0, 0) and self._is_held_up())
            if robot.options.obstacles and robot.time > self.script.box_leaves:
                robot.set_world(self.job.grid_map, replace(self.options, obstacles=()))

    def _is_held_up(self) -> bool:
        robot = self.robot
        reach = robot.shape.radius + CLOSE + PERSON_RADIUS
        return (
            bool(robot.options.obstacles)
            or any(math.dist(person.place, robot.pose[:2]) < reach for person in robot.people)
            or is_due(robot.faults.blind, robot.time)
            or is_due(robot.faults.jumped, robot.time)
        )


def judge(job: Job, script: Script, truth: Truth | None) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        run = Run(job, script, folder)
    mission = run.trial.mission
    if truth and mission.task.coverage is None:  # it could not even plan
        may_be_complete, may_be_incomplete, error = False, False, 0.0
    elif truth:
        may_be_complete, may_be_incomplete, error = judge_coverage(run, truth)
    else:
        may_be_complete = math.dist(run.robot.pose[:2], job.request.goal) < 0.3
        may_be_incomplete, error = run.has_box_stayed, 0.0
    is_complete = mission.state is State.COMPLETE
    return Result(
        label=f"{job.name} {job.request.settings.algorithm} {script}",
        state=mission.state,
        message=mission.message,
        collisions=run.robot.collisions,
        is_false_complete=is_complete and not may_be_complete,
        is_false_incomplete=not is_complete and not may_be_incomplete,
        report_error=error,
        lost_progress=run.lost_progress,
        seconds=run.robot.time,
        stood=run.stood,
    )


def judge_coverage(run: Run, truth: Truth) -> tuple[bool, bool, float]:
    """Whether each outcome would be true, and the points that the report claims beyond the truth.

    A body that is not round is taken as a disc as narrow as it is for the first. For the
    second it is any disc from that up to one in which it can turn round.
    """
    plan, robot = run.job.plan, run.job.request.settings.robot
    coverage = run.trial.mission.task.coverage
    covered = truth.covered(robot.tool_at(run.track), run.tool)
    owed = np.ones_like(covered)
    claimed = coverage.asked.sum() - coverage.missing.sum()
    error = claimed / coverage.asked.sum() - covered.mean()
    narrow = wide = robot.clearance
    if not robot.is_round:
        owed = truth.covered(robot.tool_at(plan.poses), plan.working)
        error = (coverage.covered_area - covered.sum() * truth.sample_area) / coverage.asked_area
        narrow = np.ptp(robot.outline, axis=0).min() / 2 + robot.safety_margin
        wide = robot.clearance + robot.turning_radius / 2

    box = run.script.box if run.has_box_stayed else ()
    cell = run.job.grid_map.resolution
    on_map, by_box, _ = truth.cut_off(narrow - cell, box)
    is_room_left = on_map >= ROOM_AREA
    if by_box >= LEAST_CUT_OFF:  # that floor is owed; the robot may have done it once the box left
        owed &= truth.gaps_to(box) > 2 * wide
    elif box:
        out_of_reach = truth.cut_off(wide + cell, box)[2]
        owed &= ~out_of_reach if robot.is_round else truth.gaps_to(box) > 2 * wide
    is_done = not is_room_left and covered[owed].sum() >= REALLY_COMPLETE * owed.sum()
    cut_offs = (truth.cut_off(each, box) for each in np.arange(narrow, wide + 1.5 * cell, cell))
    is_kept_out = any(on_map >= SMALLEST_ROOM or by_box > 0 for on_map, by_box, _ in cut_offs)
    return is_done, is_kept_out, float(100 * error)


def run_job(data: Path | None, runs: int, number: int) -> list[Result]:
    job = make_job(data, number)
    request = job.request
    truth = None
    if request.is_coverage:
        truth = Truth(job.grid_map, job.start, request.settings, request.zone)
    estimate, results = job.plan.metrics.estimated_time, []
    for seed in range(number * RUNS_A_JOB, number * RUNS_A_JOB + runs):
        result = judge(job, make_script(job, seed, estimate), truth)
        results.append(replace(result, estimate=estimate))
    return results


def is_amiss(result: Result) -> bool:
    is_false = result.is_false_complete or result.is_false_incomplete
    is_off = abs(result.report_error) > REPORT_TOLERANCE
    return any((result.collisions, is_false, is_off, result.lost_progress))


def print_summary(results: list[Result]) -> None:
    done = [result for result in results if result.state is State.COMPLETE]
    slowness = [(result.seconds - result.stood) / result.estimate for result in done]
    errors = np.array([result.report_error for result in results])
    heading("Figure", "Value")
    row("Missions", dict(Counter(result.state.value for result in results)))
    row("Collisions", sum(result.collisions for result in results))
    row("False `complete`", sum(result.is_false_complete for result in results))
    row("False `incomplete` or `failed`", sum(result.is_false_incomplete for result in results))
    row("Progress lost", sum(result.lost_progress for result in results))
    row("Reports more than 2 points off the truth", np.sum(np.abs(errors) > REPORT_TOLERANCE))
    row("Report less truth, least and most", f"{errors.min():.1f}, {errors.max():.1f} points")
    percentiles = ", ".join(f"{value:.2f}" for value in np.percentile(slowness, [50, 90, 98]))
    row("Time less standing blocked, over the estimate: median, 90th, 98th percentile", percentiles)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--jobs", type=int, nargs=2, default=(0, 100), metavar=("FIRST", "STOP"))
    arguments.add_argument("--runs", type=int, default=RUNS_A_JOB, help="of each job")
    arguments.add_argument("--processes", type=int, default=2)
    arguments.add_argument("--verbose", action="store_true", help="list every run")
    given = arguments.parse_args()
    print_machine()
    results = []
    with ProcessPoolExecutor(given.processes) as pool:
        for batch in pool.map(partial(run_job, given.data, given.runs), range(*given.jobs)):
            results += batch
            for result in batch:
                if is_amiss(result) or given.verbose:
                    print(result, flush=True)
    print_summary(results)


if __name__ == "__main__":
    main()
