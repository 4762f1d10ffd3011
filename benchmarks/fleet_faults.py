"""Seeded missions of 2 to 8 robots that mix every fault, judged by the true tracks."""

import math
import tempfile
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from bfsdfs_planner import GridMap, Planner, Settings
from bfsdfs_planner.mission.mission import NotReady
from bfsdfs_planner.mission.outcome import State
from bfsdfs_planner.mission.progress.files import ProgressFiles
from bfsdfs_planner.planning.request import Request, World
from bfsdfs_planner.sim.faults import NAMED
from bfsdfs_planner.sim.fleet import FleetTrial
from bfsdfs_planner.sim.fleet_run import Entrant, new_trials
from bfsdfs_planner.sim.options import SimulatorOptions

from .cases import cases
from .common import heading, parser, print_machine, robot_settings, row
from .faults import REALLY_COMPLETE, REPORT_TOLERANCE
from .generated import make_home
from .truth import Truth

TIME_LIMIT = 1500.0  # seconds; a mission that has not ended by then counts as a deadlock
SPREAD = 3.5  # metres round one place, in which all starts and goals lie
APART = 1.0  # metres between any two starts, and any two goals
ARRIVED = 0.3  # metres from a goal
BESIDE_THE_DEAD = 1.0  # metres round a robot that stays dead, in which no floor is owed
TEAM_SIZES = np.arange(2, 9)  # each size gets about as many robots in all
MISHAPS = ("none", "kill", "death", "coordinator", "cut_off", "partition", "late")


@dataclass(frozen=True)
class Script:
    """One mission, and what goes wrong in it. Times are seconds from its start."""

    seed: int
    name: str
    grid_map: GridMap
    entrants: list[Entrant]
    loss: float
    mishap: str
    begins: float
    lasts: float

    @property
    def request(self) -> Request:
        return self.entrants[0].request

    def __str__(self) -> str:
        return (
            f"{self.seed} {self.name}, {len(self.entrants)} robots, {self.request.name}, "
            f"{self.mishap} at {self.begins:.0f} s for {self.lasts:.0f} s, loss {self.loss}, "
            f"faults [{self.entrants[0].options.faults}]"
        )


@dataclass(frozen=True)
class Result:
    label: str
    is_trip: bool
    outcomes: list[str]  # the fleet's, or each trip's
    messages: list[str]
    collisions: int
    is_deadlock: bool
    is_false_complete: bool
    coverage: float  # the true share of the floor that is owed
    report_error: float  # points of coverage that the report claims beyond the truth
    manoeuvres: int
    seconds: float


def make_script(data: Path | None, seed: int) -> Script:
    """Two in five are trips; the others cover a zone. Every fifth has robots of several kinds."""
    chance, maps = np.random.default_rng(seed), cases(data)
    if seed % 2:
        name, (grid_map, start) = f"home {seed}", make_home(seed, 0.05, 100)
    else:
        case = maps[seed // 2 % len(maps)]
        name, grid_map, start = case.name, case.load(), case.start
    count = int(chance.choice(TEAM_SIZES, p=1 / TEAM_SIZES / (1 / TEAM_SIZES).sum()))
    is_trip = chance.random() < 0.4
    kinds = ["robots/turtlebot4.yaml"] * count
    if seed % 5 == 2:
        kinds = chance.choice(["robots/turtlebot4.yaml", "robot.yaml", "robots/waffle.yaml"], count)
    team = [robot_settings(str(kind), by_room=False) for kind in kinds]
    algorithm = str(chance.choice(["sweep"] * 4 + ["branch_queue", "branch_stack"]))
    if not all(settings.robot.is_round for settings in team):
        algorithm = "sweep"

    largest = max(settings.robot.clearance for settings in team)
    as_disc = Settings(algorithm="sweep", robot_radius=largest, safety_margin=0.03)
    grid = Planner(grid_map, as_disc).coverage_grid(start)
    places = grid.cspace.frame.to_metres(np.argwhere(grid.region)[:, ::-1])
    while True:
        centre = chance.choice(places)
        near = places[np.hypot(*(places - centre).T) < SPREAD]
        starts, goals = _apart(near, count, chance), _apart(near, count, chance)
        if starts and goals and _are_close_by(grid_map, as_disc, starts + goals):
            break
    if chance.random() < 0.5:  # each goes to where the next one stands
        goals = starts[1:] + starts[:1]
    area_each = chance.uniform(2.0, 3.5) if algorithm == "sweep" else chance.uniform(1.0, 1.5)
    half = math.sqrt(count * area_each) / 2
    zone = tuple(map(tuple, centre + half * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])))

    faults = ",".join(name for name in NAMED if chance.random() < 0.5)
    entrants = []
    for settings, start, goal in zip(team, starts, goals, strict=True):
        covering = Request(replace(settings, algorithm=algorithm), None, zone)
        options = SimulatorOptions.of(settings, faults=faults, seed=seed, scanner="lds01")
        pose = (*start, chance.uniform(-3, 3))
        entrants.append(Entrant(Request(settings, goal) if is_trip else covering, pose, options))
    mishaps = [each for each in MISHAPS if not (is_trip and each in ("death", "late"))]
    mishap, loss = str(chance.choice(mishaps)), float(chance.choice([0.0, 0.2]))
    begins, lasts = chance.uniform(3, 15 if is_trip else 40), chance.uniform(3, 30)
    return Script(seed, name, grid_map, entrants, loss, mishap, begins, lasts)


def _apart(places: np.ndarray, count: int, chance: np.random.Generator) -> list[tuple]:
    chosen: list[tuple] = []
    while len(places) and len(chosen) < count:
        chosen.append(tuple(chance.choice(places).tolist()))
        places = places[np.hypot(*(places - chosen[-1]).T) > APART]
    return chosen if len(chosen) == count else []


def _are_close_by(grid_map: GridMap, settings: Settings, places: list[tuple]) -> bool:
    """Not only as the crow flies, or most of a mission would be the way round a wall."""
    planner = Planner(grid_map, settings).for_travel()
    return all(planner.plan(places[0], place).length < 4 * SPREAD for place in places[1:])


class Run:
    """The last robot is the one that is killed, cut off or late."""

    def __init__(self, script: Script, folder: str, step: Callable[[FleetTrial], None]) -> None:
        self.script, self._step = script, step
        files = ProgressFiles(Path(folder, "fleet.npz")) if script.mishap == "coordinator" else None
        trials = new_trials(World(script.grid_map), script.entrants)
        self.fleet = fleet = FleetTrial(trials, [each.request for each in script.entrants], files)
        fleet.network.loss, fleet.network.delay = script.loss, (0.02, 0.05 + script.loss)
        self._began = fleet.time
        if script.mishap == "late":
            fleet.kill(-1)
            fleet.run(12)
        if script.request.is_trip:
            for trial, entrant in zip(trials, script.entrants, strict=True):
                trial.mission.start(entrant.request)
        else:
            fleet.coordinator.start(lambda _: script.request)
        self._drive(script.begins)
        if fleet.is_under_way:
            self._have_mishap()
        self._drive(TIME_LIMIT)

    def _have_mishap(self) -> None:
        fleet, script = self.fleet, self.script
        if script.mishap in ("kill", "death"):
            fleet.kill(-1)
        elif script.mishap == "coordinator":
            fleet.kill_coordinator()
        elif script.mishap in ("cut_off", "partition"):
            fleet.network.cut_off = set(fleet.names[-1 if script.mishap == "cut_off" else 0 :])
        self._drive(script.lasts, until_over=False)
        fleet.network.cut_off = set()
        if script.mishap == "coordinator":
            fleet.start_coordinator()
            self._drive(5, until_over=False)
        elif script.mishap in ("kill", "late"):
            fleet.restart(-1)
            if script.request.is_trip:
                self._start_again()

    def _start_again(self) -> None:
        while True:
            self._step(self.fleet)
            try:
                self.fleet.trials[-1].mission.start(self.script.entrants[-1].request)
                return
            except NotReady:
                continue

    def _drive(self, seconds: float, until_over: bool = True) -> None:
        end = min(self.fleet.time + seconds, self._began + TIME_LIMIT)
        while self.fleet.time < end and (self.fleet.is_under_way or not until_over):
            self._step(self.fleet)


def judge(script: Script, run: Run) -> Result:
    fleet, request = run.fleet, script.request
    coverage, error = 1.0, 0.0
    if request.is_trip:
        missions = [trial.mission for trial in fleet.trials]
        gaps = [
            math.dist(trial.robot.pose[:2], entrant.request.goal)
            for trial, entrant in zip(fleet.trials, script.entrants, strict=True)
        ]
        pairs = zip(missions, gaps, strict=True)
        is_false = any(mission.state is State.COMPLETE and gap > ARRIVED for mission, gap in pairs)
    else:
        missions = [fleet.coordinator]
        coverage, error = _true_coverage(script, fleet)
        is_false = fleet.coordinator.state is State.COMPLETE and coverage < REALLY_COMPLETE
    return Result(
        label=str(script),
        is_trip=request.is_trip,
        outcomes=[mission.state.value for mission in missions],
        messages=[each.message for each in missions if each.state is not State.COMPLETE],
        collisions=fleet.collisions,
        is_deadlock=fleet.is_under_way,
        is_false_complete=is_false,
        coverage=round(coverage, 4),
        report_error=round(error, 2),
        manoeuvres=fleet.coordinator.traffic.manoeuvres.count,
        seconds=round(fleet.time),
    )


def _true_coverage(script: Script, fleet: FleetTrial) -> tuple[float, float]:
    """The floor owed is what the widest robot reaches. The report is compared if all are alike."""
    team = [entrant.request.settings for entrant in script.entrants]
    largest = max(team, key=lambda settings: settings.robot.clearance)
    as_disc = replace(largest, footprint="", robot_radius=largest.robot.radius, algorithm="sweep")
    truth = Truth(script.grid_map, script.entrants[0].start, as_disc, script.request.zone)
    covered = np.any([truth.covered(t.track, t.tool_works) for t in fleet.trials], axis=0)
    is_owed = np.ones_like(covered)
    if fleet.ports[-1] is None:
        x, y, _ = fleet.trials[-1].robot.pose
        is_owed = truth.gaps_to((x, y, x, y)) > BESIDE_THE_DEAD
    report, is_alike = fleet.coordinator.report, len({each.robot for each in team}) == 1
    error = 0.0
    if report is not None and report.coverage is not None and is_alike:
        record = fleet.coordinator.joint.record  # less any shut room, which no sample lies in
        error = 100 * (1 - record.missing.sum() / record.asked.sum() - covered.mean())
    return float(covered[is_owed].mean()) if is_owed.any() else 1.0, float(error)


def run_one(data: Path | None, seed: int) -> Result:
    script = make_script(data, seed)
    with tempfile.TemporaryDirectory() as folder:
        return judge(script, Run(script, folder, FleetTrial.step))


def is_amiss(result: Result) -> bool:
    is_off = abs(result.report_error) > REPORT_TOLERANCE
    return any((result.collisions, result.messages, result.is_false_complete, is_off))


def print_summary(results: list[Result]) -> None:
    jobs = [result for result in results if not result.is_trip]
    trips = Counter(outcome for each in results if each.is_trip for outcome in each.outcomes)
    errors = [result.report_error for result in jobs] or [0.0]
    heading("Figure", "Value")
    row("Missions", len(results))
    row("Joint jobs", dict(Counter(result.outcomes[0] for result in jobs)))
    row("Single trips, in the other missions", dict(trips))
    row("Manoeuvres", sum(result.manoeuvres for result in results))
    row("Collisions", sum(result.collisions for result in results))
    row("Not ended in time", sum(result.is_deadlock for result in results))
    row("False `complete`", sum(result.is_false_complete for result in results))
    row("Report less truth, least and most", f"{min(errors):.1f}, {max(errors):.1f} points")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument(
        "--seeds", type=int, nargs=2, default=(0, 500), metavar=("FIRST", "STOP")
    )
    arguments.add_argument("--processes", type=int, default=2)
    arguments.add_argument("--verbose", action="store_true", help="list every run")
    given = arguments.parse_args()
    print_machine()
    results = []
    with ProcessPoolExecutor(given.processes) as pool:
        for result in pool.map(partial(run_one, given.data), range(*given.seeds)):
            results.append(result)
            if is_amiss(result) or given.verbose:
                print(result, flush=True)
    print_summary(results)


if __name__ == "__main__":
    main()
