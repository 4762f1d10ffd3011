"""`--robot`: a ready-made robot or a parameter file, under the flags."""

import json

import pytest

from bfsdfs_planner import Settings
from bfsdfs_planner.cli import main
from bfsdfs_planner.cli.arguments import build_parser
from bfsdfs_planner.cli.invocation import settings_for
from bfsdfs_planner.cli.parameters import Parameters, robots_folder
from bfsdfs_planner.ros import declared


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def settings_of(line, kind):
    arguments = build_parser().parse_args(line.split())
    return settings_for(arguments, Parameters(arguments), kind)


def write_robot(text):
    with open("robot.yaml", "w") as file:
        file.write(text)


@pytest.mark.parametrize("robot", [file.stem for file in sorted(robots_folder().glob("*.yaml"))])
def test_every_ready_made_robot_works_with_every_command(robot, capsys):
    for command in ("plan", "cover", "compare", "rooms"):
        assert main([command, "room", "--robot", robot]) == 0
    assert capsys.readouterr().err == ""


def test_flags_override_the_file_even_with_a_default_value():
    mower = settings_of("cover room --robot mower", "coverage")
    assert (mower.algorithm, mower.tool_width, mower.allow_reverse) == ("sweep", 0.18, True)
    assert settings_of("plan room --robot mower", "search").algorithm == "hybrid_astar"
    flags = f"--tool-width {Settings.tool_width} --no-allow-reverse --robot-radius 0.1"
    changed = settings_of(f"cover room {flags} --robot mower", "coverage")
    assert (changed.tool_width, changed.allow_reverse) == (Settings.tool_width, False)
    assert changed.robot.radius == 0.1


@pytest.mark.parametrize(
    "key", ["/**", "bfsdfs_planner", "/r1/bfsdfs_planner", "/**/bfsdfs_planner"]
)
def test_a_file_is_read_under_any_key_of_the_planner(key):
    write_robot(
        f"{key}:\n  ros__parameters:\n    robot_radius: 1e-1\n    algorithm: branch_queue\n"
    )
    settings = settings_of("cover room --robot robot.yaml", "coverage")
    assert (settings.robot_radius, settings.algorithm) == (0.1, "branch_queue")


@pytest.mark.parametrize(
    ("text", "status", "words"),
    [
        ("/**: {ros__parameters: {robot_raduis: 0.4}}", 2, "write robot_radius"),
        ("/**: {ros__parameters: {robot_radius: wide}}", 2, "robot.yaml: robot_radius must be"),
        ("amcl: {ros__parameters: {robot_radius: 0.4}}", 2, "none for /** or bfsdfs_planner"),
        ("robot_radius: 0.4", 2, "ros__parameters"),
        ("/**: {ros__parameters: {base_frame: base}}", 0, "no use for base_frame"),
        (
            "/**: {ros__parameters: {smooth: true}}\nplanner: {ros__parameters: {smooth: true}}",
            0,
            "no use for all under /planner",
        ),
    ],
)
def test_nothing_in_a_file_is_ignored_in_silence(text, status, words, capsys):
    write_robot(text)
    assert main(["plan", "room", "--robot", "robot.yaml"]) == status
    assert words in capsys.readouterr().err


def test_an_unknown_robot_is_refused_with_the_known_ones(capsys):
    assert main(["plan", "room", "--robot", "mover"]) == 2
    assert "car, mower" in capsys.readouterr().err


def test_a_robot_without_a_scanner_feels_a_box_that_it_cannot_see():
    write_robot("/**: {ros__parameters: {use_scan: false, contact_sensors: true}}")
    line = "simulate room --robot robot.yaml --start 0.5 1 --goal 2.5 1 --output run.json"
    main(f"{line} --thing low 1.4 0.9 1.5 1.1 --image run.png".split())
    with open("run.json") as file:
        run = json.load(file)
    assert run["bumps"] >= 1 and run["collisions"] == 0


def test_no_parameter_of_the_nodes_is_taken_for_a_misspelling():
    kinds = [kind for kind in vars(declared).values() if hasattr(kind, "declared")]
    names = {name for kind in kinds for name in kind.declared()} - Settings.declared().keys()
    assert "base_frame" in names
    write_robot(json.dumps({"/**": {"ros__parameters": dict.fromkeys(names, 0)}}))
    assert main(["plan", "room", "--robot", "robot.yaml"]) == 0


def test_the_rooms_file_is_never_overwritten_by_a_result(capsys):
    write_robot("dock: [0.5, 0.5, 0]")
    assert (
        main(["cover", "room", "--rooms-file", "robot.yaml", "--save-covered", "robot.yaml"]) == 2
    )
    assert "the rooms file" in capsys.readouterr().err
