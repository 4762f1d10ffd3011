"""No-go areas and the fence hold for a whole job, whatever becomes of their file."""

import numpy as np
import pytest
from shapely.geometry import LineString, box
from trials import HALL, covering, restarted, started, trip

from bfsdfs_planner import InvalidInput, Settings
from bfsdfs_planner.mission.outcome import State
from bfsdfs_planner.mission.progress.files import ProgressFiles

ACROSS, GOAL, RADIUS = (0.5, 1.5, 0), (4, 1.5), Settings().robot_radius
AREA = box(2.4, 1.1, 2.9, 1.9)


def no_go(area):
    corners = [list(corner) for corner in area.exterior.coords]
    return f"format_version: 2\nno_go:\n  - {{name: rug, polygon: {corners}}}\n"


def gap(area, *trials):
    return min(LineString(np.array(trial.track)[:, :2]).distance(area) for trial in trials)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "rooms.yaml"


@pytest.mark.parametrize("kind", ["box", "low"])
def test_a_detour_takes_the_long_way_rather_than_cross_an_area(file, kind):
    area = box(2.0, 1.75, 2.5, 3)
    file.write_text(no_go(area))
    robot = {"things": f"{kind} 2.1 1.0 2.4 1.6", "contact_sensors": True}
    trial = started(trip(GOAL, rooms_file=file), HALL, start=ACROSS, **robot)
    assert (trial.run(120), trial.robot.collisions) == (State.COMPLETE, 0)
    assert gap(area, trial) > RADIUS


def test_no_detour_leaves_the_fence(file):
    file.write_text("format_version: 2\nfence: [[0, 1], [4.5, 1], [4.5, 2], [0, 2]]\n")
    trial = started(trip(GOAL, rooms_file=file), HALL, start=ACROSS, obstacles=(2, 1.2, 2.4, 1.8))
    assert trial.run(200) is State.FAILED
    assert np.abs(np.array(trial.track)[:, 1] - 1.5).max() < 0.5 - RADIUS


@pytest.mark.parametrize("is_trip", [True, False])
def test_a_new_area_reaches_a_running_job(file, is_trip):
    file.write_text("format_version: 2\ndock: [0.5, 1.5]\n")
    request = trip(GOAL, rooms_file=file) if is_trip else covering(rooms_file=file)
    trial = started(request, HALL, start=ACROSS)
    trial.run(2)
    file.write_text(no_go(AREA))
    assert trial.run(600) is State.COMPLETE
    assert gap(AREA, trial) > RADIUS


@pytest.mark.parametrize("text", ["", "no_go: [[", None])
def test_a_file_that_breaks_loses_no_area_and_says_so(file, text):
    file.write_text(no_go(AREA))
    trial = started(trip(GOAL, rooms_file=file), HALL, start=ACROSS, obstacles=(1.5, 1.3, 1.7, 1.7))
    file.unlink() if text is None else file.write_text(text)
    trial.run(2)
    assert "last good rooms file" in trial.mission.problem
    assert trial.run(120) is State.COMPLETE and gap(AREA, trial) > RADIUS
    assert "rooms.yaml" in trial.mission.report.message
    with pytest.raises(InvalidInput, match=r"rooms\.yaml"):
        trial.mission.start(trip(ACROSS, rooms_file=file))


def test_a_file_that_is_half_written_for_a_moment_changes_nothing(file):
    file.write_text(no_go(AREA))
    trial = started(trip(GOAL, rooms_file=file), HALL, start=ACROSS)
    world = trial.mission.context.world
    file.write_text("format_version: 2\ndock: [0.5, 1.5]\n")
    trial.run(0.4)
    file.write_text(no_go(AREA))
    trial.run(2)
    assert trial.mission.context.world is world


def test_a_saved_job_has_its_areas_with_it(file, tmp_path):
    file.write_text(no_go(AREA))
    store = ProgressFiles(tmp_path / "progress.npz")
    first = started(covering(((2, 0), (3.4, 0), (3.4, 3), (2, 3)), rooms_file=file), HALL, store)
    first.run(5)
    file.unlink()
    second = restarted(first, store)
    second.mission.resume(Settings(tool_width=0.35))
    assert second.run(600) is State.COMPLETE and gap(AREA, second) > RADIUS
    store.release()
