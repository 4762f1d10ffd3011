"""The `bfsdfs` command, and its pictures."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageSequence

from bfsdfs_planner import GridMap, algorithm_names, load_map, save_map
from bfsdfs_planner.cli import main
from bfsdfs_planner.support import colours


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def bfsdfs(line):
    return main(line.split())


def plan_in(name):
    with open(name) as file:
        return json.load(file)


def where(image, colour):
    """The rows and columns of the pixels of that colour."""
    pixels = np.asarray(image.convert("RGB")).astype(int)
    return np.argwhere(np.abs(pixels - 255 * np.array(colours.rgb(colour))).max(axis=2) < 12)


def test_demo_draws_the_covered_house(capsys):
    assert bfsdfs("demo") == 0
    assert re.search(r"covered +80\.\d% of all free floor, 99\.", capsys.readouterr().out)
    with Image.open("demo.png") as image:
        assert len(where(image, colours.PATH)) > 5000


def test_json_and_csv_hold_the_same_plan():
    assert bfsdfs("cover room --algorithm branch_queue --output a.json") == 0
    assert bfsdfs("cover room --algorithm branch_queue --output a.csv") == 0
    plan = plan_in("a.json")
    with open("a.csv") as file:
        heading, *rows = csv.reader(file)
    assert heading == ["x", "y", "yaw", "working"]
    assert [list(map(float, row[:3])) for row in rows] == plan["poses"]
    assert [row[3] == "1" for row in rows[:-1]] == plan["working"]
    assert set(plan["working"]) == {True, False}
    assert plan["metrics"]["unreachable_area"] > 0


def test_a_text_grids_marks_stand_in_for_flags():
    assert bfsdfs("cover fire --algorithm branch_queue --output a.json") == 0
    assert plan_in("a.json")["metrics"]["length"] == 28
    assert bfsdfs("plan fire --goal 0.5 7.5 --goal-yaw -1e-1 --no-smooth --output a.json") == 0
    assert plan_in("a.json")["poses"][-1] == [0.5, 7.5, -0.1]


def test_a_zone_then_the_rest():
    assert bfsdfs("cover room --zone 0 0 1.5 0 1.5 2 0 2 --save-covered c.yaml --image z.svg") == 0
    assert bfsdfs("cover room --covered c.yaml --save-covered c.yaml --output rest.json") == 0
    rest = plan_in("rest.json")
    assert np.array(rest["poses"])[:-1, 0][rest["working"]].mean() > 1.9
    assert (load_map("c.yaml").cells[6:-6, 6:-6] == 100).mean() > 0.99


def test_every_zone_is_covered_and_drawn():
    zones = "--zone 0 0 1 0 1 2 0 2 --zone 2 0 3 0 3 2 2 2"
    assert bfsdfs(f"cover room {zones} --save-covered c.yaml --image z.png") == 0
    covered = load_map("c.yaml").cells[6:-6] == 100
    assert covered[:, 6:22].mean() > 0.97 and covered[:, 42:-6].mean() > 0.97
    assert not covered[:, 30:34].any()
    with Image.open("z.png") as image:
        rows, columns = where(image, colours.ZONE).T
        columns = columns[rows < 0.8 * image.height]  # above the legend
        assert columns.min() < 0.3 * image.width and columns.max() > 0.7 * image.width


@pytest.mark.parametrize("command", ["cover", "compare"])
def test_a_room_that_is_cut_off_is_named_with_its_cause(command, capsys):
    cells = np.zeros((40, 81), dtype=np.int8)
    cells[:11, 40] = cells[29:, 40] = 100  # a wall with a door of 0.9 m
    cells[20, 40] = -1
    save_map(GridMap(cells), "m.yaml")
    assert bfsdfs(f"{command} m.yaml --start 1 1 --image a.svg --output a.json") == 0
    text = capsys.readouterr().out
    assert re.search(r"3\d\.\d%\D+(99|100)\.\d%", text)
    assert re.search(r"[34]\.\d\d m² at .* unknown cells at \(?2\.0\d, 1\.0\d", text)
    with open("a.svg") as picture, open("a.json") as data:
        title, figures = picture.read(), data.read()
    assert re.search(r"3\d\.\d% of all free floor", title) and "Left out: " in title
    assert "floor_coverage" in figures and "unknown cells" in figures


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_closed_pipe_is_no_error(unbuffered):
    reading, writing = os.pipe()
    os.close(reading)
    line = "compare tutorial_bfs --wall-cost 1 --output a.json"
    ran = subprocess.run(
        [sys.executable, "-m", "bfsdfs_planner", *line.split()],
        env=os.environ | {"PYTHONUNBUFFERED": unbuffered, "PYTHONPATH": os.pathsep.join(sys.path)},
        stdout=writing,
        stderr=subprocess.PIPE,
        check=False,
    )
    os.close(writing)
    assert (ran.returncode, ran.stderr) == (0, b"")
    assert "jps" not in [row["algorithm"] for row in plan_in("a.json")]


def test_a_simulated_trip_goes_round_a_box(capsys):
    line = "simulate room --goal 2.5 0.5 --obstacle 1.3 0 1.7 0.8 --faults bias --seed 3"
    assert bfsdfs(f"{line} --output run.json --image run.png") == 0
    run = plan_in("run.json")
    poses = np.array(run["poses"])
    assert (run["report"]["algorithm"], run["report"]["outcome"]) == ("astar", "complete")
    assert (run["collisions"], len(run["working"])) == (0, len(poses) - 1)
    assert poses[:, 1].max() > 1.0 and poses[-1, :2] == pytest.approx((2.5, 0.5), abs=0.1)
    assert "outcome      complete" in capsys.readouterr().out
    with Image.open("run.png") as image:
        assert len(where(image, colours.TRAVEL)) > 10_000


def test_a_simulated_sweep_gives_the_truth_beside_the_report(capsys):
    assert bfsdfs("simulate room --zone 0 0 1 0 1 1 0 1 --output run.json") == 0
    run = plan_in("run.json")
    assert run["report"]["coverage"] == pytest.approx(run["metrics"]["coverage"], abs=0.03)
    assert run["metrics"]["coverage"] > 0.95
    assert "of all free floor" in capsys.readouterr().out


def test_a_simulated_mission_that_falls_short_is_no_success(capsys):
    assert bfsdfs("simulate room --goal 2.5 0.5 --obstacle 1.3 0 1.7 2 --output run.json") == 1
    assert plan_in("run.json")["report"]["message"] in capsys.readouterr().err


def test_compare_makes_one_table_and_one_picture(capsys):
    assert bfsdfs("compare tutorial_bfs --output t.json --image t.png") == 0
    assert [row["algorithm"] for row in plan_in("t.json")] == algorithm_names("search")
    assert "18.00 m" in capsys.readouterr().out
    assert bfsdfs("compare room --algorithms bfs sweep --output t.csv") == 0
    with open("t.csv") as file:
        assert [bool(row["coverage"]) for row in csv.DictReader(file)] == [False, True]


def test_a_search_is_animated_frontier_first():
    assert bfsdfs("plan tutorial_bfs --image a.gif") == 0
    with Image.open("a.gif") as gif:
        frames = [frame.convert("RGB") for frame in ImageSequence.Iterator(gif)]
    explored, path = (
        [len(where(f, c)) for f in frames[::8]] for c in (colours.EXPLORED, colours.PATH)
    )
    assert explored[0] < explored[2] < explored[4]
    assert path[0] == path[3] < path[-1]
    assert len(where(frames[10], colours.FRONTIER)) > 1000


def test_a_long_walk_makes_a_small_gif():
    assert bfsdfs("cover house --algorithm branch_queue --target 2.9 8.3 --image a.gif") == 0
    assert os.path.getsize("a.gif") < 1e6
    with Image.open("a.gif") as gif:
        assert 60 < gif.n_frames <= 120
        assert len(where(gif, colours.FIRE))


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("plan house --start 0.5 3", 1, "blocked"),
        ("plan house --goal 99 0", 1, "outside the map"),
        ("plan house --robot-radius 0.5", 1, "no way"),
        ("plan nowhere.yaml", 2, "No such file"),
        ("plan house --start nan 0", 2, "finite"),
        ("plan house --start 1", 2, "--start"),
        ("plan house --robot-radius 0,2", 2, "robot_radius must be a number"),
        ("plan house --algorithm sweep", 2, "choose from bfs"),
        ("cover house --algorithm bfs", 2, "choose from branch_queue"),
        ("cover house --zone 1 2 3", 2, "an X and a Y"),
        ("cover house --zone 0 0 2 2 2 0 0 2", 2, "crosses itself"),
        ("cover house --target 99 0", 2, "outside"),
        ("plan house --image a.jpg", 2, ".png"),
        ("plan house --image missing/a.png", 2, "folder does not exist"),
        ("plan house --image /proc/a.png", 2, "cannot write"),
        ("simulate house --goal 99 0", 1, "outside the map"),
        ("simulate room --faults gremlins", 2, "is not a fault"),
        ("simulate room --goal 1 1 --zone 0 0 1 0 1 1", 2, "for coverage"),
        ("plan m.yaml", 2, "give --start"),
        ("cover m.yaml --start 1 1 --save-covered m.yaml", 2, "being read"),
        ("cover n.yaml --start 1 1 --save-covered m.yml", 2, "being read"),
    ],
)
def test_a_failure_is_one_line_and_damages_nothing(line, status, cause, capsys, tmp_path):
    save_map(load_map("room"), "m.yaml")
    shutil.copy("m.yaml", "n.yaml")
    (tmp_path / "old.json").write_text("precious")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    assert bfsdfs(line + " --output old.json") == status
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert cause in printed.err
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_a_simulated_patrol_visits_its_places_in_each_lap(tmp_path, capsys):
    file, output = tmp_path / "rooms.yaml", tmp_path / "run.json"
    file.write_text("places: {door: [2.5, 0.5], window: [2.5, 1.5], desk: [0.5, 1.5]}")
    line = f"simulate room --rooms-file {file} --output {output}"
    assert main(f"{line} --patrol window door --laps 2".split()) == 0
    places = json.loads(output.read_text())["report"]["places"]
    assert [(place["name"], place["visits"]) for place in places] == [("window", 2), ("door", 2)]
    for flags, cause in (
        ("--patrol attic", "no place is called 'attic'"),
        ("--patrol --laps -1", "laps"),
        ("--patrol --goal 1 1", "leave out --goal"),
        ("--laps 2", "add --patrol"),
    ):
        assert main(f"{line} {flags}".split()) == 2
        assert cause in capsys.readouterr().err
