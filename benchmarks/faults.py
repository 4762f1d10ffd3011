"""Seeded missions that mix every fault, judged by the true track."""

import math
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from common import cases, heading, parser, print_machine, robot_settings, row
from homes import make_home
from truth import Truth

from bfsdfs_planner import GridMap, Plan, Planner, Settings
from bfsdfs_planner.mission.options import MissionOptions
from bfsdfs_planner.mission.progress.store import ProgressStore
from bfsdfs_planner.mission.situation import State
from bfsdfs_planner.planning.request import Request, World
from bfsdfs_planner.sim import people
from bfsdfs_planner.sim.faults import NAMED, is_due
from bfsdfs_planner.sim.options import SimulatorOptions
from bfsdfs_planner.sim.simulator import Simulator
from bfsdfs_planner.sim.trial import TICK, Trial

RUNS_A_JOB = 10
TIME_LIMIT = 2500  # seconds
REALLY_COMPLETE = 0.97  # of the floor asked for, by the true track
CLOSE = 0.35  # metres from the robot's body within which a person is in its way
WATCHDOG_DELAY = 0.1  # seconds from a kill until the watchdog has sent its stop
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
    can_finish: bool
    collisions: int
    is_false_claim: bool
    report_error: float  # points of coverage that the report claims beyond the truth
    lost_progress: bool
    seconds: float
    blocked: float  # seconds
    stood: float  # the seconds of those for which it stood
    calm: float = math.inf  # the seconds that the same job takes undisturbed

    @property
    def allowed(self) -> float:
        return 1.25 * self.calm + self.blocked


def make_job(data: Path, number: int) -> Job:
    """A trip, or a sweep of a zone, on a shared map or in a generated home."""
    chance, shared = np.random.default_rng(number), cases(data)
    if number % 2:
        name, (grid_map, start) = f"home {number}", make_home(number, 0.05)
    else:
        case = shared[number // 2 % len(shared)]
        name, grid_map, start = case.name, case.load(), case.start
    settings = robot_settings() if chance.random() < 0.5 else Settings(algorithm="astar")
    planner = Planner(grid_map, settings)
    grid = planner.with_settings(replace(settings, algorithm="sweep")).coverage_grid(start)
    places = grid.cspace.frame.to_metres(np.argwhere(grid.region)[:, ::-1])
    is_trip = chance.random() < 0.3
    while True:
        start, other = chance.choice(places, 2).tolist()
        if not (3 < math.dist(start, other) < 12 if is_trip else math.dist(start, other) < 4):
            continue
        if is_trip:
            request = Request(settings, tuple(other))
        else:
            half = chance.uniform(1.0, 1.6, 2)
            zone = other + half * [(-1, -1), (1, -1), (1, 1), (-1, 1)]
            request = Request(replace(settings, algorithm="sweep"), None, tuple(map(tuple, zone)))
        plan = request.answer(planner, start, None)
        if 15 < plan.metrics.estimated_time < 300:
            return Job(name, grid_map, (*start, chance.uniform(-3, 3)), request, plan)


def make_script(job: Job, seed: int, seconds: float) -> Script:
    """Each fault with a chance of a half; mostly a box on the path, for a while or for good."""
    chance = np.random.default_rng(seed)
    script = Script(seed, ",".join(name for name in NAMED if chance.random() < 0.5))
    if job.request.is_coverage and chance.random() < 0.3:
        script = replace(script, kill_at=chance.uniform(0.2, 0.8) * seconds)
    path = job.plan.poses[:, :2]
    path = path[np.hypot(*(path - job.start[:2]).T) > 0.8]
    if len(path) and chance.random() < 0.6:
        centre, half = chance.choice(path), chance.uniform(0.1, 0.25, 2)
        leaves = chance.uniform(0, seconds) + chance.uniform(5, 60)
        box = (*(centre - half).tolist(), *(centre + half).tolist())
        script = replace(script, box=box, box_leaves=leaves if chance.random() < 0.8 else math.inf)
    return script


class Run:
    """One mission, which goes on after a kill with all but the robot and the file thrown away."""

    def __init__(self, job: Job, script: Script, folder: str) -> None:
        self.job, self.script, self.path = job, script, Path(folder, "progress.npz")
        self.options = SimulatorOptions(
            faults=script.faults, seed=script.seed, obstacles=script.box
        )
        self.robot = Simulator(job.grid_map, job.start, self.options)
        self.track: list = []
        self.tool: list[bool] = []
        self.blocked = self.stood = 0.0
        self.lost_progress = self.has_met_box = False
        self.trial = self._started()
        self._drive(min(script.kill_at, TIME_LIMIT))
        if script.kill_at < math.inf and self.trial.mission.state is State.RUNNING:
            self._kill()
            self._drive(TIME_LIMIT)

    def _started(self) -> Trial:
        self.store = ProgressStore(self.path) if self.script.kill_at < math.inf else None
        trial = Trial(World(self.job.grid_map), self.robot, self.store, MissionOptions())
        trial.track, trial.tool = self.track, self.tool
        trial.mission.start(self.job.request)
        return trial

    def _kill(self) -> None:
        before = self.trial.mission.cover.coverage
        self.store.release()
        for tick in range(40):
            if tick * TICK >= WATCHDOG_DELAY:
                self.robot.command((0.0, 0.0))
            self.track.append(self.robot.pose)
            self.tool.append(False)
            self.robot.advance(TICK)
        self.blocked += 40 * TICK
        self.stood += 40 * TICK
        self.trial = self._started()
        robot = self.job.request.settings.robot
        may_lose = (SAVE_PERIOD + 1) * robot.max_speed * robot.tool_width
        after = self.trial.mission.cover.coverage
        self.lost_progress = after is None or after.missed_area > before.missed_area + may_lose

    def _drive(self, until: float) -> None:
        robot = self.robot
        while self.trial.mission.state is State.RUNNING and robot.time < until:
            self.trial.step()
            is_blocked = self._is_blocked()
            self.blocked += TICK * is_blocked
            self.stood += TICK * (is_blocked and robot.velocity == (0, 0))
            if robot.options.obstacles and robot.time > self.script.box_leaves:
                robot.set_world(self.job.grid_map, replace(self.options, obstacles=()))

    def _is_blocked(self) -> bool:
        """Whether a box that it has met is still there, or it stands for a person or a fault."""
        robot = self.robot
        reach = robot.options.robot_radius + CLOSE
        for low, high in robot.options.boxes:
            gap = math.dist(np.clip(robot.pose[:2], low, high), robot.pose[:2])
            self.has_met_box |= gap < reach
        if self.has_met_box and robot.options.obstacles:
            return True
        return robot.velocity == (0, 0) and (
            any(math.dist(p.place, robot.pose[:2]) < reach + people.RADIUS for p in robot.people)
            or is_due(robot.faults.blind, robot.time)
            or is_due(robot.faults.jumped, robot.time)
        )


def judge(job: Job, script: Script, truth: Truth | None) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        run = Run(job, script, folder)
    mission, error = run.trial.mission, 0.0
    if truth:
        covered = truth.coverage(run.track, run.tool)
        is_done = covered >= REALLY_COMPLETE
        error = 100 * (mission.cover.coverage.coverage - covered)
    else:
        is_done = math.dist(run.robot.pose[:2], job.request.goal) < 0.3
    return Result(
        label=f"{job.name} {job.request.settings.algorithm} {script}",
        state=mission.state,
        message=mission.message,
        can_finish=not script.box or script.box_leaves < math.inf,
        collisions=run.robot.collisions,
        is_false_claim=mission.state is State.COMPLETE and not is_done,
        report_error=error,
        lost_progress=run.lost_progress,
        seconds=run.robot.time,
        blocked=run.blocked,
        stood=run.stood,
    )


def run_job(data: Path, runs: int, number: int) -> list[Result]:
    job = make_job(data, number)
    request = job.request
    truth = None
    if request.is_coverage:
        truth = Truth(data, job.grid_map, job.start, request.settings, request.zone)
    calm = judge(job, Script(), truth)
    results = []
    for seed in range(number * RUNS_A_JOB, number * RUNS_A_JOB + runs):
        result = judge(job, make_script(job, seed, calm.seconds), truth)
        can_finish = result.can_finish and calm.state is State.COMPLETE
        results.append(replace(result, can_finish=can_finish, calm=calm.seconds))
    return results


def is_amiss(result: Result) -> bool:
    is_unfinished = result.can_finish and result.state is not State.COMPLETE
    is_endless = result.state is State.RUNNING
    return any(
        (result.collisions, result.is_false_claim, result.lost_progress, is_unfinished, is_endless)
    )


def print_summary(results: list[Result]) -> None:
    possible = [result for result in results if result.can_finish]
    done = [result for result in possible if result.state is State.COMPLETE]
    slowness = [(result.seconds - result.stood) / result.calm for result in done]
    in_time = sum(result.seconds <= result.allowed for result in done)
    heading("Figure", "Value")
    row("Missions", dict(Counter(result.state.value for result in results)))
    row("Collisions", sum(result.collisions for result in results))
    row("False `complete`", sum(result.is_false_claim for result in results))
    row("Progress lost", sum(result.lost_progress for result in results))
    row("Largest claim beyond the truth", f"{max(r.report_error for r in results):.1f} points")
    row("Finished, of those that can be", f"{len(done)} of {len(possible)}")
    row("And in 1.25 times the undisturbed time, plus time blocked", in_time)
    percentiles = ", ".join(f"{value:.2f}" for value in np.percentile(slowness, [50, 90, 98]))
    row("Time less standing blocked, over undisturbed: median, 90th, 98th percentile", percentiles)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--jobs", type=int, nargs=2, default=(0, 100), metavar=("FIRST", "STOP"))
    arguments.add_argument("--runs", type=int, default=RUNS_A_JOB, help="of each job")
    arguments.add_argument("--processes", type=int, default=2)
    arguments.add_argument("--verbose", action="store_true", help="list the slow runs too")
    given = arguments.parse_args()
    print_machine()
    results = []
    with ProcessPoolExecutor(given.processes) as pool:
        for batch in pool.map(partial(run_job, given.data, given.runs), range(*given.jobs)):
            results += batch
            for result in batch:
                is_slow = result.can_finish and result.seconds > result.allowed
                if is_amiss(result) or (given.verbose and is_slow):
                    print(result, flush=True)
    print_summary(results)


if __name__ == "__main__":
    main()
