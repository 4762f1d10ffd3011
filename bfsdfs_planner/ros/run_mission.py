"""The `run_mission` command: start a job, show its progress, and print its report."""

import argparse
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from rclpy.utilities import remove_ros_args
from tqdm import tqdm

from ..coverage.metrics import describe_coverage
from ..errors import InvalidInput, PlanningError
from ..mission.outcome import State
from ..mission.report import Report
from ..support.files import check_writable, write_files
from .client import Feedback, MissionClient, MissionError

COMPLETE, NOT_COMPLETE, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130


def main() -> int:
    arguments = _parser().parse_args(remove_ros_args(sys.argv)[1:])
    endings = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup asks to outlive the terminal
        endings.append(signal.SIGHUP)

    def interrupt(*_: object) -> None:
        for number in endings:  # a second Ctrl-C must not cut off the pause
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    with MissionClient(
        timeout=arguments.timeout, ros_args=sys.argv, fleet=arguments.fleet
    ) as client:
        try:
            for number in endings:
                signal.signal(number, interrupt)
            return _run(client, arguments)
        except KeyboardInterrupt:
            pass
        except PlanningError as error:
            print(f"run_mission: {error}", file=sys.stderr)
            return BAD_INPUT if isinstance(error, InvalidInput) else NOT_COMPLETE
        return INTERRUPTED if arguments.history else _pause(client, arguments.fleet)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="run_mission",
        description="Start a job, wait for it and print its report. Ctrl-C pauses the robot. "
        "The exit status is 0 only if the job is complete.",
    )
    job = parser.add_mutually_exclusive_group().add_argument
    job("--rooms", nargs="+", action="extend", metavar="NAME", help="cover these, in this order")
    job("--all", action="store_true", help="cover all the floor, whatever the planner was given")
    job("--resume", action="store_true", help="go on with the latest job, however old")
    job("--patrol", nargs="*", action="extend", metavar="NAME", help="visit these places, or all")
    job("--dock", action="store_true", help="drive to the dock, and onto it")
    job("--history", action="store_true", help="list the earlier jobs, and start none")
    add = parser.add_argument
    add("--fleet", action="store_true", help="give the job to all the robots of the fleet")
    add("--laps", type=int, metavar="N", help="how often a patrol goes round")
    add("--best-order", action="store_true", help="patrol in the quickest order")
    add("--algorithm", metavar="NAME", help="for this job alone")
    add("--rooms-file", type=_path, metavar="FILE", help="as the robot's computer names it")
    add("--output", type=_path, metavar="FILE.json", help="save the report")
    add("--image", type=_path, metavar="FILE.png", help="draw the report")
    add(
        "--timeout",
        type=float,
        default=60.0,
        metavar="N",
        help="seconds to wait for the mission to appear, or for an answer",
    )
    return parser


def _path(text: str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(text)))


def _run(client: MissionClient, arguments: argparse.Namespace) -> int:
    for path, suffix in ((arguments.output, ".json"), (arguments.image, ".png")):
        if path:
            if path.suffix.lower() != suffix:
                raise InvalidInput(f"{path}: end the name with {suffix}")
            check_writable(path)
    given = {name: getattr(arguments, name) for name in ("algorithm", "rooms_file")}
    settings = {name: value for name, value in given.items() if value}
    if arguments.patrol is None and (arguments.laps is not None or arguments.best_order):
        raise InvalidInput("--laps and --best-order are for --patrol")
    if arguments.history:
        if settings or arguments.output or arguments.image:
            raise InvalidInput("--history starts no job, so it takes none of a job's flags")
        print(client.history().table(), flush=True)
        return COMPLETE
    if arguments.resume:
        if settings:
            raise InvalidInput("a job that is resumed keeps its algorithm and its rooms")
        client.resume()
    elif arguments.patrol is not None:
        laps = 1 if arguments.laps is None else arguments.laps
        client.patrol(arguments.patrol, laps, best_order=arguments.best_order, **settings)
    elif arguments.dock:
        client.dock(**settings)
    elif arguments.rooms or arguments.all:
        client.cover(arguments.rooms or (), **settings)
    else:
        client.start(**settings)
    if notice := client.notice():
        print(f"run_mission: {notice}", flush=True)

    report = _wait(client)
    print(_summary(report), flush=True)
    if arguments.output:
        write_files({arguments.output: report.to_json().encode()})
    if arguments.image:
        client.save_picture(arguments.image)
    return COMPLETE if report.outcome == State.COMPLETE.value else NOT_COMPLETE


def _wait(client: MissionClient) -> Report:
    """The bar shows only on a terminal, so cron's mail holds the report alone."""
    layout = "{percentage:3.0f}%|{bar:30}| {desc}"
    with tqdm(total=1.0, bar_format=layout, leave=False, disable=None) as bar:

        def show(feedback: Feedback) -> None:
            left = f"{tqdm.format_interval(feedback.time_left)} left" if feedback.time_left else ""
            bar.n = bar.n if feedback.progress is None else feedback.progress
            bar.set_description_str(
                ", ".join(filter(None, (left, feedback.room, feedback.message)))
            )

        return client.wait(show)


def _summary(report: Report) -> str:
    shown = {"job": report.job, "outcome": report.message}
    shown["time"] = tqdm.format_interval(report.seconds["total"])
    if report.floor_coverage is not None and report.coverage is not None:
        shown["covered"] = describe_coverage(report.floor_coverage, report.coverage)
    lines = [f"{heading:<9}{value}" for heading, value in shown.items()]
    left = [f"  {part}" for part in report.left[:5]]
    return "\n".join(
        [*lines, *_robot_lines(report), *report.room_lines(), *["Left:"] * bool(left), *left]
    )


def _robot_lines(report: Report) -> list[str]:
    """Each robot's part in a fleet's job."""
    parts = report.details.get("robots", [])
    width = max((len(part["name"]) for part in parts), default=0)
    return [
        f"{part['name']:<{max(width, 8)}} {part['covered_area']:.1f} m² in "
        f"{tqdm.format_interval(part['seconds'])}, {part['outcome']}"
        for part in parts
    ]


def _pause(client: MissionClient, is_fleet: bool) -> int:
    try:
        client.pause()
        words = f"paused; run_mission {'--fleet ' * is_fleet}--resume goes on"
    except MissionError as error:
        words = f"interrupted, and {'a' if is_fleet else 'the'} robot could not be paused: {error}"
    with suppress(OSError):  # the terminal may have gone
        print(f"run_mission: {words}", file=sys.stderr)
    return INTERRUPTED
