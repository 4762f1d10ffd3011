"""Several starts on the command line."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from checks import rooms
from PIL import Image, ImageSequence

from bfsdfs_planner import save_map
from bfsdfs_planner.cli import main
from bfsdfs_planner.support import colours

TWO = "floor.yaml --start 0.6 0.6 --start 3.4 1.4"


@pytest.fixture(autouse=True)
def _beside_a_small_floor(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_map(rooms(4, 2), tmp_path / "floor.yaml")


def bfsdfs(line):
    return main(line.split())


def result_in(name):
    return json.loads(Path(name).read_text())


def pixels_of(image, colour):
    pixels = np.asarray(image.convert("RGB")).astype(int)
    return np.count_nonzero(np.abs(pixels - 255 * np.array(colours.rgb(colour))).max(axis=2) < 12)


def test_cover_writes_an_entry_for_each_robot(capsys):
    assert bfsdfs(f"cover {TWO} --output a.json --image a.png --save-covered done.yaml") == 0
    assert "robot 2" in capsys.readouterr().out
    result = result_in("a.json")
    assert result.keys() == {"robots", "metrics"} and result["metrics"]["coverage"] > 0.99
    assert [robot["poses"][0][:2] for robot in result["robots"]] == [[0.6, 0.6], [3.4, 1.4]]
    times = [robot["metrics"]["estimated_time"] for robot in result["robots"]]
    assert result["metrics"]["robot_times"] == times
    assert result["metrics"]["estimated_time"] == max(times)
    with Image.open("a.png") as image:
        assert all(pixels_of(image, colours.of_robot(index)) > 1000 for index in (0, 1))
    assert Path("done.pgm").exists()

    assert bfsdfs(f"cover {TWO} --output a.csv") == 0
    heading, *rows = csv.reader(Path("a.csv").read_text().splitlines())
    assert heading == ["robot", "x", "y", "yaw", "working"]
    second = [list(map(float, row[1:4])) for row in rows if row[0] == "2"]
    assert second == result["robots"][1]["poses"]


def test_in_an_animation_all_robots_work_at_once():
    assert bfsdfs(f"cover {TWO} --image a.gif") == 0
    with Image.open("a.gif") as image:
        frames = [frame.convert("RGB") for frame in ImageSequence.Iterator(image)]
    for index in (0, 1):
        swath = colours.tinted(colours.of_robot(index), 0.45)
        half, whole = (pixels_of(frames[at], swath) for at in (len(frames) // 2, -1))
        assert 0.3 * whole < half < 0.7 * whole


def test_a_robot_is_given_once_for_all_or_once_for_each():
    Path("quick.yaml").write_text("/**: {ros__parameters: {max_speed: 0.3, max_turn_rate: 0.5}}")
    Path("slow.yaml").write_text("/**: {ros__parameters: {max_speed: 0.15, max_turn_rate: 0.25}}")
    ratios = []
    for flags in ("--robot quick.yaml", "--robot quick.yaml --robot slow.yaml"):
        assert bfsdfs(f"cover {TWO} {flags} --output a.json") == 0
        first, second = (
            each["metrics"]["reachable_area"] for each in result_in("a.json")["robots"]
        )
        ratios.append(first / second)
    assert 0.75 < ratios[0] < 1.33 < ratios[1]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("cover floor.yaml --start 1 1 --start 1.2 1", "overlap"),
        ("simulate floor.yaml --start 1 1 --start 1 1", "overlap"),
        ("cover floor.yaml" + " --start 1 1" * 101, "the limit is 100"),
        (f"cover {TWO} --start 2 1 --robot burger --robot waffle", "once for each --start"),
        (f"cover {TWO} --algorithm astar", "astar"),
        (f"simulate {TWO} --goal 2 1", "one --goal for each"),
        (f"simulate {TWO} --goal 2 1 --goal 2 1.1", "goals of robot 1"),
        (f"simulate {TWO} --goal 1 1 --goal 3 1 --algorithm sweep", "--return-to-start"),
        (f"simulate {TWO} --unknown", "--unknown"),
        ("plan floor.yaml --start 1 1 --start 2 1 --goal 3 1", "twice"),
    ],
    ids=range(10),
)
def test_bad_input_is_refused_with_its_cause(line, cause, capsys):
    assert bfsdfs(line) == 2
    assert cause in capsys.readouterr().err


def test_simulate_shares_a_floor():
    assert bfsdfs(f"simulate {TWO} --overlap 0.03 --output run.json --image run.png") == 0
    run = result_in("run.json")
    assert run["report"]["outcome"] == "complete" and run["collisions"] == 0
    assert run["metrics"]["coverage"] > 0.97
    for robot in run["robots"]:
        assert len(robot["times"]) == len(robot["poses"]) and any(robot["working"])


def test_simulate_lets_two_robots_swap_places():
    assert (
        bfsdfs(f"simulate {TWO} --goal 3.4 1.4 --goal 0.6 0.6 --output run.json --image a.svg") == 0
    )
    first, second = (np.array(robot["poses"])[:, :2] for robot in result_in("run.json")["robots"])
    assert np.hypot(*(first - second).T).min() > 2 * 0.22
    assert first[-1] == pytest.approx(second[0], abs=0.1)
    assert second[-1] == pytest.approx(first[0], abs=0.1)


def test_a_patrols_picture_is_titled_as_one():
    Path("rooms.yaml").write_text("format_version: 2\nplaces: [{name: a, at: [1.5, 1]}]")
    assert (
        bfsdfs("simulate floor.yaml --start 1 1 --rooms-file rooms.yaml --patrol --image a.svg")
        == 0
    )
    assert "<!-- patrol: " in Path("a.svg").read_text()
