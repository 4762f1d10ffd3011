"""The traffic rules: who may drive where, and who gives way.

1. Each robot claims the next few metres of its way, first come, first served.
2. If robots wait for each other in a circle, or for one that has nowhere to go, `plan_passing`
   finds a manoeuvre that gets them past each other.
3. A robot that will not move is an obstacle, which the others plan round.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field

import numpy as np

from ..cspace.configuration_space import ConfigurationSpace
from ..mission.right_of_way import GiveWay, Permit
from ..model.geometry import Point
from ..model.robot import Robot
from ..support.reasons import Reason
from .claims import Claim, Taken
from .manoeuvres import Manoeuvres
from .messages import LEASE, STEP, Motion, Stance
from .passing import ROUND_A_ROBOT, Move, Party, plan_passing

EXPIRY = LEASE + 1.0  # seconds after a heartbeat, by when its robot has stopped using the claim
MOST_TOLD = 8  # of the nearest other robots, so that an order does not grow with the fleet
SCANNED = 8.0  # metres within which a robot is told of its neighbours
NEARBY = 3.0  # metres round a standstill, in which other robots have to come to rest first
SETTLING_TIME = 20.0  # seconds for which that is waited for
RETRY_PERIOD, MOST_TRIES = 3.0, 4  # at planning a manoeuvre
GO_ROUND_TIME = 30.0  # seconds for which robots that can't pass each other count as obstacles

Spaces = Callable[[str], tuple[ConfigurationSpace, ConfigurationSpace]]  # as a `Party` has them


@dataclass(frozen=True)
class HeldBy(Reason):
    name: str

    def __str__(self) -> str:
        return f"{self.name} has the floor ahead"


@dataclass(eq=False)
class _Setbacks:
    """What has held one robot up of late."""

    stuck_since: float = math.inf
    tries: int = 0  # at a manoeuvre, from one place
    tried_from: Point = (math.inf, math.inf)
    tried_at: float = -math.inf
    goes_round: dict[str, float] = field(default_factory=dict)  # other robots, and until when
    met: set[str] = field(default_factory=set)  # the robots that won't move and have held it up


class Traffic:
    """Call `hear` with each robot's motion, and `tick` a few times a second."""

    def __init__(self, worker: Executor, spaces: Spaces) -> None:
        self.claims: dict[str, Claim] = {}
        self.manoeuvres = Manoeuvres()
        self._worker, self._spaces = worker, spaces
        self._planning: tuple[Future[list[Move] | None], list[Claim]] | None = None
        self._setbacks: dict[str, _Setbacks] = defaultdict(_Setbacks)
        self._now = 0.0

    def hear(self, name: str, robot: Robot, motion: Motion, now: float, may_grant: bool) -> Permit:
        self._now = now
        claim = self.claims.setdefault(name, Claim(name, robot, motion, now))
        before, claim.robot = claim.motion, robot
        claim.update(motion, now)
        if motion.is_blocked:
            claim.make_room(self.claims.values())
        self.manoeuvres.follow(claim, before, now)
        if first := self.manoeuvres.keeps_waiting(claim):
            claim.held_by = self.claims[first] if first != name else None
        elif may_grant and motion.stance is Stance.DRIVING:
            claim.extend(self._taken_for(claim))
        if not claim.is_held:
            self._setbacks[name].stuck_since = math.inf
        return self._permit(claim)

    def tick(self, now: float, claims_expire: bool) -> None:
        """Without `claims_expire`, a robot that falls silent is taken to stand on its claim."""
        self._now = now
        silent = {name for name, claim in self.claims.items() if self._is_silent(claim)}
        self.manoeuvres.give_up_if(lambda movers: not silent.isdisjoint(movers), now)
        for name in silent if claims_expire else ():
            del self.claims[name]
        self.manoeuvres.give_up_stalled(self.claims, now)
        if self._planning:
            self._take_plan()
        else:
            self._look_for_standstill()

    # Claims and permits

    def _taken_for(self, claim: Claim) -> list[Taken]:
        """The floor that others have claimed, and that which earlier moves need."""
        others = (other for other in self.claims.values() if other is not claim)
        taken = [Taken(other, other.floor) for other in others if claim.may_meet(other)]
        for reservation in self.manoeuvres.reservations:
            mover = self.claims[reservation.move.name]
            if mover is claim:
                break
            is_passer_by = not self.manoeuvres.of(claim.name)
            taken.append(Taken(mover, reservation.way, may_drive_on=is_passer_by))
        return taken

    def _permit(self, claim: Claim) -> Permit:
        others = [other for other in self.claims.values() if other is not claim]
        others.sort(key=lambda other: math.dist(claim.place, other.place))
        holder, met = claim.held_by if claim.is_held else None, self._setbacks[claim.name].met
        met &= {other.name for other in others if self._is_obstacle(other, claim)}
        if holder and holder in others and self._is_obstacle(holder, claim):
            met.add(holder.name)
        parked = [other for other in others if other.name in met][:MOST_TOLD]
        neighbours = [
            (*other.place, other.reach + other.robot.max_speed)
            for other in others[:MOST_TOLD]
            if other not in parked and math.dist(claim.place, other.place) < SCANNED
        ]
        return Permit(
            course=claim.motion.course,
            metres=claim.metres,
            held_by=HeldBy(holder.name) if holder else None,
            must_go_round=holder in parked,
            give_way=self._give_way(claim),
            is_in_the_way=self._is_in_the_way(claim, others),
            parked=_discs(claim, [(self._resting_floor(each), each.reach) for each in parked]),
            neighbours=np.reshape(neighbours, (-1, 3)),
        )

    def _give_way(self, claim: Claim) -> GiveWay | None:
        """A robot first drives to the end of its claim, because the move was planned from there."""
        reservation = self.manoeuvres.next_move_of(claim.name)
        if not (reservation and reservation.move.is_to_refuge):
            return None
        if claim.is_under_way and claim.motion.giving_way != reservation.number:
            return None
        move = reservation.move
        x, y = move.way[-1].tolist()
        nearest = sorted(move.round_robots, key=lambda each: math.dist(each.place, claim.place))
        robots = [(party.body, party.reach) for party in nearest[:MOST_TOLD]]
        return GiveWay(reservation.number, (x, y), _discs(claim, robots))

    def _is_in_the_way(self, claim: Claim, others: list[Claim]) -> bool:
        """It matters only to a robot that is about to end its job."""
        if len(claim.motion.way) * STEP > claim.length:
            return False
        return bool(self.manoeuvres.of(claim.name)) or any(
            other.has_yet_to_pass(claim) and not self._is_obstacle(claim, other)
            for other in others
            if not self._is_silent(other)
        )

    def _is_silent(self, claim: Claim) -> bool:
        return self._now - claim.heard_at > EXPIRY

    def _is_obstacle(self, other: Claim, to: Claim) -> bool:
        if other.motion.stance is Stance.PARKED or self._is_silent(other):
            return True
        return self._setbacks[to.name].goes_round.get(other.name, -math.inf) > self._now

    def _resting_floor(self, claim: Claim) -> np.ndarray:
        """Where the robot will be, if it is granted nothing more."""
        is_moving_on = claim.is_under_way and not self._is_silent(claim)
        return claim.way_on[:1] if is_moving_on else claim.floor_ahead

    # Finding robots that hold each other up

    def _look_for_standstill(self) -> None:
        standstills = {name: self._standstill_from(claim) for name, claim in self.claims.items()}
        if self.manoeuvres.give_up_if(lambda movers: bool(standstills[movers[0]]), self._now):
            return  # its robots first go back to their own courses
        for stuck in standstills.values():
            if stuck and self._is_time_to_plan(stuck):
                return self._begin_plan(stuck)

    def _standstill_from(self, claim: Claim) -> list[Claim]:
        """Follow who waits for whom: to a circle, or to a robot that has nowhere to go."""
        queue: list[Claim] = []
        while claim not in queue:
            if self.claims.get(claim.name) is not claim or self._is_about_to_move(claim):
                return []
            if claim.motion.stance is Stance.STANDING and queue:
                return [queue[-1], claim]
            if not (claim.is_held and claim.held_by) or self._is_obstacle(claim.held_by, claim):
                return []
            queue.append(claim)
            claim = claim.held_by
        return sorted(queue[queue.index(claim) :], key=lambda each: each.name)

    def _is_about_to_move(self, claim: Claim) -> bool:
        """It has yet to hear that it is to give way, or that it is to leave off."""
        reservation = self.manoeuvres.next_move_of(claim.name)
        told = reservation.number if reservation and reservation.move.is_to_refuge else 0
        return claim.motion.giving_way != told

    def _is_time_to_plan(self, stuck: list[Claim]) -> bool:
        setbacks = self._setbacks[stuck[0].name]
        setbacks.stuck_since = min(setbacks.stuck_since, self._now)
        if self._now - setbacks.tried_at < RETRY_PERIOD or any(map(self._is_engaged, stuck)):
            return False
        return self._now - setbacks.stuck_since > SETTLING_TIME or not any(
            self._is_engaged(other) and math.dist(other.place, stuck[0].place) < NEARBY
            for other in self.claims.values()
        )

    def _is_engaged(self, claim: Claim) -> bool:
        """It can't be given a move just now."""
        is_busy = claim.motion.stance is Stance.BUSY and not self._is_silent(claim)
        return is_busy or bool(claim.motion.giving_way or self.manoeuvres.next_move_of(claim.name))

    # Planning how they pass

    def _begin_plan(self, stuck: list[Claim]) -> None:
        """A robot that led the last try leads again if it can, so that no progress is undone."""
        parties = [
            self._party(claim, stuck[0])
            for claim in self.claims.values()
            if not claim.is_under_way or self._is_silent(claim) or claim.is_bound_for(stuck)
        ]
        leaders = [claim.name for claim in stuck if claim.motion.stance is Stance.DRIVING]
        last = self.manoeuvres.last_leader(leaders, self._now)

        def plan() -> list[Move] | None:
            moves = plan_passing(parties, [last]) if last and leaders != [last] else None
            return moves or plan_passing(parties, leaders)

        self._planning = self._worker.submit(plan), stuck
        self._take_plan()

    def _party(self, claim: Claim, asker: Claim) -> Party:
        motion, way = claim.motion, claim.way_on
        passed = len(motion.way) - len(way)
        return Party(
            claim.name,
            claim.reach,
            claim.robot.max_speed,
            self._resting_floor(claim),
            way,
            None if motion.target is None else max(motion.target - passed, 0),
            motion.stays,
            not (self._is_engaged(claim) or self._is_obstacle(claim, asker)),
            *self._spaces(claim.name),
            self.manoeuvres.failed_refuges(claim.name, self._now),
        )

    def _take_plan(self) -> None:
        assert self._planning
        planning, stuck = self._planning
        if not planning.done():
            return
        self._planning = None
        moves = planning.result()
        for claim in stuck:
            setbacks = self._setbacks[claim.name]
            has_moved = math.dist(claim.place, setbacks.tried_from) > 2 * STEP
            setbacks.tries = 1 if has_moved else setbacks.tries + 1
            setbacks.tried_at, setbacks.tried_from = -math.inf if moves else self._now, claim.place
        if min(self._setbacks[claim.name].tries for claim in stuck) > MOST_TRIES:
            for claim in stuck:
                setbacks = self._setbacks[claim.name]
                others = [other.name for other in stuck if other is not claim]
                setbacks.goes_round = dict.fromkeys(others, self._now + GO_ROUND_TIME)
                setbacks.tries = 0
        elif moves and all(move.name in self.claims for move in moves):
            self.manoeuvres.begin(moves, self.claims, self._now)


def _discs(claim: Claim, others: list[tuple[np.ndarray, float]]) -> np.ndarray:
    """Obstacles for one robot's planner, which keep its plans apart from others' points and reach.

    A disc never takes in the robot itself, which could then make no plan at all.
    """
    discs = [np.empty((0, 3))]
    for points, reach in others:
        points = np.vstack([points[:-1:2], points[-1:]])
        radius = claim.reach + reach + ROUND_A_ROBOT - claim.robot.clearance
        gaps = np.hypot(*(points - claim.place).T)
        radii = np.minimum(radius, gaps - claim.robot.radius).clip(STEP)
        discs.append(np.column_stack([points, radii]))
    return np.vstack(discs)
