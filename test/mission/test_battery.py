"""What real batteries report, and the charge that is made of it."""

import math

import pytest

from bfsdfs_planner import InvalidSetting
from bfsdfs_planner.mission.battery import Battery
from bfsdfs_planner.mission.options import MissionOptions


def after(seconds, reading, voltages=()):
    """A battery that has worked for so long. `reading` gives each second's message, or None."""
    battery = Battery()
    for now in range(seconds):
        if (message := reading(now)) is not None:
            battery.read(**message if isinstance(message, dict) else {"percentage": message})
        battery.tick(now, 1.0, is_working=True, voltages=voltages)
    return battery


@pytest.mark.parametrize(
    ("first", "later", "is_low"),
    [
        (math.nan, math.nan, False),
        (0, 0, False),
        (-1, -1, False),
        (0.5, 0, True),
        (0.5, math.nan, False),
        (80, 14, True),
        (80, 1.2, True),
        (80, 50, False),
    ],
)
def test_shares_and_per_cent_are_read_as_drivers_report_them(first, later, is_low):
    assert after(20, lambda now: later if now else first).is_below(0.15) is is_low


def test_a_flat_battery_is_believed_at_once():
    assert after(1, lambda _: 0.05).is_below(0.15)
    assert after(1, lambda _: {"percentage": 0, "is_charging": True}).is_below(0.15)


def test_a_sag_under_load_is_neither_a_low_battery_nor_a_drain():
    def sagging(now):
        return 0.5 - now / 2000 - 0.05 * (now > 1) - 0.35 * (now % 50 > 42)

    battery = after(299, sagging)
    assert battery.charge == pytest.approx(0.3, abs=0.015)
    assert battery.drain == pytest.approx(1 / 2000, rel=0.1)


@pytest.mark.parametrize("seconds", [560, 700, 740])
def test_between_coarse_steps_the_charge_goes_on_falling(seconds):
    battery = after(seconds, lambda now: 25 * math.ceil(4 * (1 - now / 1000)))
    assert battery.level == 0.5
    assert battery.charge == pytest.approx(1 - seconds / 1000, abs=0.015)


def test_a_reading_that_stays_the_same_is_believed():
    assert after(5000, lambda _: 0.5).charge == 0.5


def test_a_silent_battery_goes_on_draining_even_if_it_was_full():
    battery = after(800, lambda now: 1 - now / 1000 if now < 100 else None)
    assert battery.is_silent and battery.charge == pytest.approx(0.2, abs=0.02)
    full = after(1800, lambda now: None if now else {"percentage": 1, "is_full": True})
    assert full.charge == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("percentage", [math.nan, 0])
def test_volts_alone_will_do(percentage):
    def volts(now):
        return {"percentage": percentage, "voltage": 10.8 if now else 12.6}

    assert after(20, volts, voltages=(10.2, 12.6)).level == pytest.approx(0.25)
    assert after(20, volts).is_below(0.15)
    assert not after(5, volts).is_below(0.15)
    with pytest.raises(InvalidSetting, match=r"\[empty, full\]"):
        MissionOptions(battery_voltages=(12.6, 10.2))
