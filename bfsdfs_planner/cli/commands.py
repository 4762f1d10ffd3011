"""What each command does."""

from argparse import Namespace
from dataclasses import replace

from ..errors import InvalidInput
from ..settings import Settings
from ..support.registry import algorithm_names, find_algorithm
from .invocation import Invocation
from .outputs import say, summary, table
from .rooms import show_rooms
from .simulate import simulate_mission


def plan_one(arguments: Namespace) -> None:
    if arguments.command != "demo":
        find_algorithm(arguments.algorithm, "search" if arguments.command == "plan" else "coverage")
    invocation = Invocation(arguments)
    say(summary(invocation.run([arguments.algorithm])[0]))
    invocation.outputs.announce()


def compare(arguments: Namespace) -> None:
    invocation = Invocation(arguments)
    names, refusals = arguments.algorithms, {}
    if not names:
        has_goal = arguments.goal or invocation.scene.goal
        names = algorithm_names("search" if has_goal else "coverage")
        refusals = {name: why for name in names if (why := _refusal(invocation.settings, name))}
    say(table(invocation.run([name for name in names if name not in refusals])))
    for why in refusals.values():
        say(f"Not compared: {why}")
    invocation.outputs.announce()


COMMANDS = {
    "demo": plan_one,
    "plan": plan_one,
    "cover": plan_one,
    "compare": compare,
    "rooms": show_rooms,
    "simulate": simulate_mission,
}


def _refusal(settings: Settings, algorithm: str) -> str:
    """Why the algorithm can't run with these settings; empty if it can."""
    try:
        replace(settings, algorithm=algorithm).algorithm_for(None)
    except InvalidInput as refusal:
        return str(refusal)
    return ""
