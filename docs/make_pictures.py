"""Draws the pictures in docs/images: those of the commands in the docs, and recorded missions."""

import os
import re
import shlex
import shutil
import tempfile
from pathlib import Path

from bfsdfs_planner import Settings, load_scene
from bfsdfs_planner.cli import main
from bfsdfs_planner.planning.request import Request, World
from bfsdfs_planner.render import Backdrop, picture
from bfsdfs_planner.sim.options import SimulatorOptions
from bfsdfs_planner.sim.run import simulate

DOCS = Path(__file__).resolve().parent


def commands() -> list[list[str]]:
    """The arguments of every `bfsdfs` command in the manual."""
    pages = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]
    text = "\n".join(page.read_text() for page in pages).replace("\\\n", " ")
    lines = re.findall(r"^bfsdfs (.*)", text, re.M)
    return [
        shlex.split(line.replace(" docs/", f" {shlex.quote(str(DOCS))}/"), comments=True)
        for line in lines
    ]


def record_mission() -> bytes:
    """The true track of the simulated robot, with its noise and delay, sweeping the house."""
    house, settings = load_scene("house"), Settings(algorithm="sweep", overlap=0.03)
    run = simulate(World(house.grid_map), Request(settings), house.start, SimulatorOptions())
    assert run.report.outcome == "complete"
    return picture(Backdrop(house.grid_map), [run.track], "gif")


def draw_report() -> None:
    """A mission to two rooms of the house, one of which has its door shut."""
    job = "simulate house --overlap 0.03 --rooms study bathroom --obstacle 7.6 5.7 8.5 5.8"
    assert main([*job.split(), "--report-image", str(DOCS / "images" / "report.png")]) == 1


def record_fleet() -> None:
    """Three simulated robots that sweep the house from one dock."""
    job = "simulate house --start 1.5 0.8 --start 2.2 0.8 --start 2.9 0.8 --overlap 0.03"
    assert main([*job.split(), "--image", str(DOCS / "images" / "fleet.gif")]) == 0


def draw_all() -> None:
    """The commands run in a scratch folder, because some of them write other files too."""
    shown = "".join(page.read_text() for page in DOCS.glob("*.md"))
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for arguments in commands():
            if f"images/{arguments[-1]})" in shown:
                assert main(arguments) == 0
                shutil.copy(arguments[-1], DOCS / "images")
    draw_report()
    record_fleet()
    (DOCS / "images" / "mission.gif").write_bytes(record_mission())


if __name__ == "__main__":
    draw_all()
