"""The traffic rules: who may drive where, and who gives way.

1. Each robot claims the next few metres of its way, first come, first served.
2. If robots wait for each other in a circle, or for one that has nowhere to go, `plan_passing`
   finds moves that get them past each other.
3. The way of a move is kept for it: no robot may claim that floor for a later move, or for none.
4. A robot that can't move is an obstacle, which the others plan round.
"""

import itertools
import math
import secrets
from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field

import numpy as np

from .._kernels import nearest_within
from ..cspace.configuration_space import ConfigurationSpace
from ..mission.right_of_way import GiveWay, Permit
from ..model.robot import Robot
from ..support.reasons import Reason
from .claims import Claim
from .messages import LEASE, STEP, Motion, Stance
from .passing import Move, Party, plan_passing

EXPIRY = LEASE + 1.0  # seconds after a heartbeat, by when its robot has stopped using the claim
MOST_TOLD = 8  # of the nearest other robots, so that an order does not grow with the fleet
SCANNED = 8.0  # metres within which a robot is told of its neighbours
PLAN_MARGIN = 0.05  # metres beyond the separation, at which a robot plans round another
NO_PROGRESS = 30.0  # seconds in which no robot of a passing has moved, after which it is given up
RETRY_PERIOD, MOST_TRIES = 4.0, 3  # at planning one
GO_ROUND_TIME = 30.0  # seconds for which robots that can't pass each other count as obstacles
MEMORY = 120.0  # seconds for which a failed refuge is avoided, and a leader keeps its lead

Spaces = Callable[[str], tuple[ConfigurationSpace, ConfigurationSpace]]  # as a `Party` has them


@dataclass(frozen=True)
class HeldBy(Reason):
    name: str

    def __str__(self) -> str:
        return f"{self.name} has the floor ahead"


@dataclass(eq=False)
class _Reservation:
    """A move that is yet to be made. `way` is what is left of it."""

    move: Move
    number: int
    way: np.ndarray
    metres_left: float


@dataclass(eq=False)
class _Passing:
    reservations: list[_Reservation]
    moved_at: float
    places: dict[str, np.ndarray]  # of its robots then


@dataclass(eq=False)
class _Setbacks:
    """What has gone wrong for one robot of late, so that the next plan differs from the last."""

    refuges: list[tuple[float, np.ndarray]] = field(default_factory=list)  # when, and where
    led_at: float = -math.inf  # in a passing that was given up
    tries: int = 0
    tried_at: float = -math.inf
    goes_round: dict[str, float] = field(default_factory=dict)  # other robots, and until when
    met: set[str] = field(default_factory=set)  # the robots that won't move and have held it up


class Traffic:
    """Call `hear` with each robot's motion, and `tick` a few times a second."""

    def __init__(self, worker: Executor, spaces: Spaces) -> None:
        self.claims: dict[str, Claim] = {}
        self.passings = 0  # that have been planned
        self._worker, self._spaces = worker, spaces
        self._passings: list[_Passing] = []
        self._planning: tuple[Future[list[Move] | None], list[Claim]] | None = None
        self._setbacks: dict[str, _Setbacks] = {}
        self._numbers = itertools.count(secrets.randbits(40))  # a restart repeats none
        self._now = 0.0

    def hear(self, name: str, robot: Robot, motion: Motion, now: float, may_grant: bool) -> Permit:
        self._now = now
        claim = self.claims.setdefault(name, Claim(name, robot, motion, now))
        self._setbacks.setdefault(name, _Setbacks())
        before = claim.motion
        claim.robot = robot
        claim.update(motion, now)
        self._follow_move(claim, before)
        if may_grant and motion.stance is Stance.DRIVING:
            claim.extend(self._taken_for(claim))
        return self._permit(claim)

    def tick(self, now: float, claims_expire: bool) -> None:
        """Without `claims_expire`, a robot that falls silent is taken to stand on its claim."""
        self._now = now
        for name in [name for name, claim in self.claims.items() if self._is_silent(claim)]:
            self._give_up(self._passing_of(name))
            if claims_expire:
                del self.claims[name]
        for passing in list(self._passings):
            self._watch(passing)
        if self._planning:
            self._take_plan()
        else:
            self._look_for_standstill()

    # Claims and permits

    def _taken_for(self, claim: Claim) -> list[tuple[Claim, np.ndarray]]:
        """The floor that others have claimed, and that which earlier moves need."""
        others = (other for other in self.claims.values() if other is not claim)
        taken = [(other, other.floor) for other in others if claim.may_meet(other)]
        for reservation in self._reservations():
            if reservation.move.name == claim.name:
                break
            taken.append((self.claims[reservation.move.name], reservation.way))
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
            course=claim.motion.course if claim.metres > -math.inf or holder else 0,
            metres=claim.metres,
            held_by=HeldBy(holder.name) if holder else None,
            must_go_round=holder in parked,
            give_way=self._give_way(claim),
            is_in_the_way=self._is_in_the_way(claim, others),
            parked=_discs(claim, [(self._standing_floor(each), each.reach) for each in parked]),
            neighbours=np.reshape(neighbours, (-1, 3)),
        )

    def _give_way(self, claim: Claim) -> GiveWay | None:
        reservation = self._next_move_of(claim.name)
        if not (reservation and reservation.move.is_to_refuge):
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
        if any(claim.name in passing.places for passing in self._passings):
            return True
        return any(
            other.motion.stance is Stance.DRIVING
            and not self._is_obstacle(claim, other)
            and nearest_within(claim.motion.body, other.motion.way, claim.reach + other.reach)[0]
            >= 0
            for other in others
        )

    def _is_silent(self, claim: Claim) -> bool:
        return self._now - claim.heard_at > EXPIRY

    def _is_obstacle(self, other: Claim, to: Claim) -> bool:
        if other.motion.stance is Stance.PARKED or self._is_silent(other):
            return True
        return self._setbacks[to.name].goes_round.get(other.name, -math.inf) > self._now

    def _standing_floor(self, claim: Claim) -> np.ndarray:
        return claim.floor if self._is_silent(claim) else claim.motion.body

    # Finding robots that hold each other up

    def _look_for_standstill(self) -> None:
        for claim in self.claims.values():
            stuck = self._standstill_from(claim)
            if not stuck or self._now - self._setbacks[stuck[0].name].tried_at < RETRY_PERIOD:
                continue
            passings = [self._passing_of(each.name) for each in stuck]
            for passing in passings:
                self._give_up(passing)
            if not any(passings):  # else they first go back to their own courses
                self._begin_plan(stuck)
            return

    def _standstill_from(self, claim: Claim) -> list[Claim]:
        """Follow who waits for whom: to a circle, or to a robot that has nowhere to go."""
        chain: list[Claim] = []
        while claim not in chain:
            if self.claims.get(claim.name) is not claim or self._is_about_to_move(claim):
                return []
            if claim.motion.stance is Stance.STANDING:
                return [chain[-1], claim] if chain else []
            if not (claim.is_held and claim.held_by) or self._is_obstacle(claim.held_by, claim):
                return []
            chain.append(claim)
            claim = claim.held_by
        return sorted(chain[chain.index(claim) :], key=lambda each: each.name)

    def _is_about_to_move(self, claim: Claim) -> bool:
        """It has been told to give way, and has not set off yet."""
        reservation = self._next_move_of(claim.name)
        is_told = reservation is not None and reservation.move.is_to_refuge
        return is_told and reservation is not None and reservation.number != claim.motion.giving_way

    # Planning how they pass

    def _begin_plan(self, stuck: list[Claim]) -> None:
        """A robot that led the last try here leads again if it can, so that none is undone."""
        standing = [claim for claim in self.claims.values() if not self._is_on_its_way(claim)]
        parties = [self._party(claim, stuck[0]) for claim in standing]
        leaders = [claim.name for claim in stuck if claim.motion.stance is Stance.DRIVING]
        last = max(leaders, key=lambda name: self._setbacks[name].led_at)
        has_led = self._now - self._setbacks[last].led_at < MEMORY

        def plan() -> list[Move] | None:
            return (plan_passing(parties, [last]) if has_led else None) or plan_passing(
                parties, leaders
            )

        self._planning = self._worker.submit(plan), stuck
        self._take_plan()

    def _is_on_its_way(self, claim: Claim) -> bool:
        is_driving = claim.motion.stance is Stance.DRIVING and not self._is_silent(claim)
        return is_driving and not claim.is_held

    def _party(self, claim: Claim, asker: Claim) -> Party:
        motion, setbacks = claim.motion, self._setbacks[claim.name]
        setbacks.refuges = [each for each in setbacks.refuges if self._now - each[0] < MEMORY]
        is_free = motion.stance is not Stance.BUSY and not self._next_move_of(claim.name)
        return Party(
            claim.name,
            claim.reach,
            claim.robot.max_speed,
            self._standing_floor(claim),
            motion.way,
            motion.target,
            motion.stays,
            is_free and not self._is_obstacle(claim, asker),
            *self._spaces(claim.name),
            np.reshape([place for _, place in setbacks.refuges], (-1, 2)),
        )

    def _take_plan(self) -> None:
        assert self._planning
        planning, stuck = self._planning
        if not planning.done():
            return
        self._planning, moves = None, planning.result()
        if moves and all(move.name in self.claims for move in moves):
            reservations = [
                _Reservation(move, next(self._numbers), move.way, (len(move.way) - 1) * STEP)
                for move in moves
            ]
            places = {move.name: self.claims[move.name].place for move in moves}
            self._passings.append(_Passing(reservations, self._now, places))
            self.passings += 1
        for claim in stuck:
            setbacks = self._setbacks[claim.name]
            setbacks.tries = 0 if moves else setbacks.tries + 1
            setbacks.tried_at = -math.inf if moves else self._now
            if setbacks.tries >= MOST_TRIES:
                others = [other.name for other in stuck if other is not claim]
                setbacks.goes_round = dict.fromkeys(others, self._now + GO_ROUND_TIME)
                setbacks.tries = 0

    # Following the moves

    def _reservations(self) -> list[_Reservation]:
        return [each for passing in self._passings for each in passing.reservations]

    def _next_move_of(self, name: str) -> _Reservation | None:
        return next((each for each in self._reservations() if each.move.name == name), None)

    def _passing_of(self, name: str) -> _Passing | None:
        """The one in which the robot has yet to move."""
        reservation = self._next_move_of(name)
        return next((each for each in self._passings if reservation in each.reservations), None)

    def _follow_move(self, claim: Claim, before: Motion) -> None:
        """A reservation is for the way that its robot really takes, and shrinks as it goes."""
        reservation, passing = self._next_move_of(claim.name), self._passing_of(claim.name)
        if not (reservation and passing):
            return
        motion, is_done = claim.motion, False
        if reservation.move.is_to_refuge:
            if motion.gave_way == (reservation.number, False):
                return self._give_up(passing)
            is_done = motion.gave_way == (reservation.number, True)
            if motion.giving_way == reservation.number and motion.stance is Stance.DRIVING:
                reservation.way = motion.way
        elif motion.stance is Stance.DRIVING:
            if motion.course == before.course:
                reservation.metres_left -= motion.metres - before.metres
            reservation.way = motion.way[: max(round(reservation.metres_left / STEP), 0) + 1]
            is_done = len(reservation.way) == 1
        else:
            is_done = motion.stance is not Stance.BUSY
        if is_done:
            passing.reservations.remove(reservation)
        if not passing.reservations:
            self._passings.remove(passing)
            self._setbacks[claim.name].led_at = -math.inf

    def _watch(self, passing: _Passing) -> None:
        for name, place in passing.places.items():
            if name in self.claims and math.dist(self.claims[name].place, place) > 2 * STEP:
                passing.places[name], passing.moved_at = self.claims[name].place, self._now
        movers = (self.claims[each.move.name] for each in passing.reservations)
        is_broken = any(claim.motion.stance is Stance.PARKED for claim in movers)
        if is_broken or self._now - passing.moved_at > NO_PROGRESS:
            self._give_up(passing)

    def _give_up(self, passing: _Passing | None) -> None:
        if passing not in self._passings or passing is None:
            return
        self._passings.remove(passing)
        first, last = passing.reservations[0].move, passing.reservations[-1].move
        if first.is_to_refuge:
            self._setbacks[first.name].refuges.append((self._now, first.way[-1]))
        else:
            self._setbacks[last.name].led_at = self._now


def _discs(claim: Claim, others: list[tuple[np.ndarray, float]]) -> np.ndarray:
    """Obstacles for one robot's planner, which keep its plans apart from others' points and reach.

    A disc never takes in the robot itself, which could then make no plan at all.
    """
    discs = [np.empty((0, 3))]
    for points, reach in others:
        points = np.vstack([points[:-1:2], points[-1:]])
        radius = claim.reach + reach + PLAN_MARGIN - claim.robot.clearance
        gaps = np.hypot(*(points - claim.place).T)
        radii = np.minimum(radius, gaps - claim.robot.radius).clip(STEP)
        discs.append(np.column_stack([points, radii]))
    return np.round(np.vstack(discs) / PLAN_MARGIN) * PLAN_MARGIN
