"""Follows the manoeuvres by which robots pass each other, from their plan to their last move.

The way of a move is kept for it: no robot may claim that floor for a later move, or for none.
"""

import itertools
import math
import secrets
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .claims import Claim
from .messages import STEP, Motion, Stance
from .passing import Move

NO_PROGRESS = 30.0  # seconds in which none of its robots has moved, after which one is given up
MEMORY = 120.0  # seconds for which a failed refuge is avoided, and a leader keeps its lead


@dataclass(eq=False)
class Reservation:
    """A move that is yet to be made. `way` is what is left of it."""

    move: Move
    number: int
    way: np.ndarray
    metres_left: float


@dataclass(eq=False)
class Manoeuvre:
    reservations: list[Reservation]
    moved_at: float
    places: dict[str, np.ndarray]  # of its robots then


class Manoeuvres:
    """It also remembers those that were given up, so that the next plan differs from the last."""

    def __init__(self) -> None:
        self.count = 0  # of all that were begun
        self._running: list[Manoeuvre] = []
        self._numbers = itertools.count(secrets.randbits(40))  # a restart repeats none
        self._failed_refuges: dict[str, list[tuple[float, np.ndarray]]] = defaultdict(list)
        self._led_at: dict[str, float] = {}

    @property
    def reservations(self) -> list[Reservation]:
        """In the order in which they get the floor."""
        return [each for manoeuvre in self._running for each in manoeuvre.reservations]

    def next_move_of(self, name: str) -> Reservation | None:
        return next((each for each in self.reservations if each.move.name == name), None)

    def of(self, name: str) -> list[Manoeuvre]:
        """Those that a robot is part of, whether or not it has made its moves."""
        return [manoeuvre for manoeuvre in self._running if name in manoeuvre.places]

    def keeps_waiting(self, claim: Claim) -> str | None:
        """The robot for which this one keeps off its own course, until all refuges are reached."""
        own = self.next_move_of(claim.name)
        if own and (claim.motion.giving_way == own.number or not own.move.is_to_refuge):
            return None
        moves = (each.move for manoeuvre in self.of(claim.name) for each in manoeuvre.reservations)
        return next((move.name for move in moves if move.is_to_refuge), None)

    def failed_refuges(self, name: str, now: float) -> np.ndarray:
        recent = [each for each in self._failed_refuges[name] if now - each[0] < MEMORY]
        self._failed_refuges[name] = recent
        return np.reshape([place for _, place in recent], (-1, 2))

    def last_leader(self, names: list[str], now: float) -> str | None:
        """The one of them, if any, that has lately led a manoeuvre which was given up."""
        recent = [name for name in names if now - self._led_at.get(name, -math.inf) < MEMORY]
        return max(recent, key=self._led_at.__getitem__, default=None)

    def begin(self, moves: list[Move], claims: dict[str, Claim], now: float) -> None:
        reservations = [
            Reservation(move, next(self._numbers), move.way, (len(move.way) - 1) * STEP)
            for move in moves
        ]
        places = {move.name: claims[move.name].place for move in moves}
        self._running.append(Manoeuvre(reservations, now, places))
        self.count += 1
        for name in places:
            claims[name].held_by = None  # until it is next heard

    def follow(self, claim: Claim, before: Motion, now: float) -> None:
        """A reservation is for the way that its robot really takes, and shrinks as it goes."""
        reservation, motion = self.next_move_of(claim.name), claim.motion
        if reservation is None:
            return
        manoeuvre = next(each for each in self._running if reservation in each.reservations)
        if motion.stance is Stance.PARKED or motion.gave_way == (reservation.number, False):
            return self._give_up(manoeuvre, reservation.move, now)
        if reservation.move.is_to_refuge:
            is_done = motion.gave_way == (reservation.number, True)
            if motion.giving_way == reservation.number and motion.stance is Stance.DRIVING:
                reservation.way = motion.way
        elif motion.stance is Stance.DRIVING:
            if motion.course == before.course:
                reservation.metres_left -= motion.metres - before.metres
            reservation.way = motion.way[: max(round(reservation.metres_left / STEP), 0) + 1]
            is_done = len(reservation.way) == 1
        else:
            is_done = motion.stance is Stance.STANDING
        if is_done:
            manoeuvre.reservations.remove(reservation)
        if not manoeuvre.reservations:
            self._running.remove(manoeuvre)
            self._led_at.pop(claim.name, None)

    def give_up_if(self, is_hopeless: Callable[[list[str]], bool], now: float) -> bool:
        """`is_hopeless` gets the robots that have yet to move, in order. True if any was."""
        hopeless = [
            manoeuvre
            for manoeuvre in self._running
            if is_hopeless([each.move.name for each in manoeuvre.reservations])
        ]
        for manoeuvre in hopeless:
            self._give_up(manoeuvre, manoeuvre.reservations[0].move, now)
        return bool(hopeless)

    def give_up_stalled(self, claims: dict[str, Claim], now: float) -> None:
        for manoeuvre in list(self._running):
            for name, place in manoeuvre.places.items():
                if name in claims and math.dist(claims[name].place, place) > 2 * STEP:
                    manoeuvre.places[name], manoeuvre.moved_at = claims[name].place, now
            if now - manoeuvre.moved_at > NO_PROGRESS:
                self._give_up(manoeuvre, manoeuvre.reservations[0].move, now)

    def _give_up(self, manoeuvre: Manoeuvre, failed: Move, now: float) -> None:
        self._running.remove(manoeuvre)
        self._led_at[manoeuvre.reservations[-1].move.name] = now
        if failed.is_to_refuge:
            self._failed_refuges[failed.name].append((now, failed.way[-1]))
