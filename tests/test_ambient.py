"""Room light that a sensor reports beside its LEDs, from each kind of source."""

from functools import cache

import numpy as np
import pytest

from edge_ppg import Monitor, Reason, analyse
from edge_ppg.io.files import open_file
from edge_ppg.io.files.description import describe_source
from edge_ppg.simulation import Scenario, simulate

DURATION_S, RATE_HZ, BPM, SPO2_PCT = 40, 50, 66, 90
CHANNELS = ("red", "ir", "ambient")
TIMES_S = np.arange(DURATION_S * RATE_HZ) / RATE_HZ
DARK = simulate(Scenario(DURATION_S, RATE_HZ, CHANNELS[:2], heart_rate_bpm=BPM, spo2_pct=SPO2_PCT), 2).samples
LEVEL, SWING = DARK.mean(), DARK[:, 1].std()
NOISE = 0.02 * SWING * np.random.default_rng(0).standard_normal(len(TIMES_S))
FLICKER = np.sin(2 * np.pi * 1.7 * TIMES_S)
LIGHTS = {
    "steady": np.full(len(TIMES_S), 2 * LEVEL),
    "faint flicker": 0.1 * LEVEL + SWING * FLICKER,
    "strong flicker": 0.3 * LEVEL + 10 * SWING * FLICKER,
    "flicker near the heart's rate": 0.3 * LEVEL + 3 * SWING * np.sin(2 * np.pi * 1.2 * TIMES_S),
    "switched on and off": 0.5 * LEVEL * (TIMES_S % 7 > 3.3),
    "passing shadows": 0.3 * LEVEL * (1 + np.sin(TIMES_S) * np.sin(2.3 * TIMES_S)),
}


def readings(samples, channels=CHANNELS):
    monitor = Monitor(RATE_HZ, channels, calibration="maxim", without=["breathing", "forecast", "hrv"])
    return monitor.push(samples)


def vitals(samples, channels=CHANNELS):
    return np.array([[each.heart_rate_bpm, each.spo2_pct] for each in readings(samples, channels)], float)


def lit(light):
    return np.column_stack([DARK + light[:, None], light + NOISE])


@cache
def in_the_dark():
    return vitals(DARK, CHANNELS[:2])


def is_as_in_the_dark(shown):
    settled = slice(DURATION_S // 2, None)
    return bool((abs(shown - in_the_dark())[settled] < (1, 0.5)).all())


@pytest.mark.parametrize("light", LIGHTS)
def test_room_light_moves_neither_heart_rate_nor_spo2(light):
    samples = lit(LIGHTS[light])
    assert is_as_in_the_dark(vitals(samples))
    assert not is_as_in_the_dark(vitals(samples[:, :2], CHANNELS[:2]))


@pytest.mark.parametrize("light", ["faint flicker", "strong flicker", "passing shadows"])
def test_light_that_the_sensor_has_cancelled_is_not_subtracted_again(light):
    assert is_as_in_the_dark(vitals(np.column_stack([DARK, LIGHTS[light] + NOISE])))


def test_a_blank_ambient_channel_changes_nothing():
    assert is_as_in_the_dark(vitals(np.column_stack([DARK, np.full(len(DARK), np.nan)])))


@pytest.mark.parametrize("value", [262143, np.nan], ids=["saturated", "lost"])
def test_a_lamp_is_not_put_into_leds_that_give_nothing(value):
    samples = lit(LIGHTS["strong flicker"])
    samples[TIMES_S > 20, :2] = value
    assert np.isnan(vitals(samples)[30:]).all()


def test_an_led_that_gives_only_the_rooms_light_is_dark():
    samples = lit(LIGHTS["steady"] / 4)
    samples[:, 0] = samples[:, 2] + NOISE[::-1]
    assert readings(samples)[-1].withheld["spo2_pct"] is Reason.DARK_LED


@pytest.fixture
def table(tmp_path):
    rows = np.column_stack([TIMES_S, lit(LIGHTS["strong flicker"])])
    np.savetxt(tmp_path / "lit.csv", rows, "%.2f", ",", header="time_s,Red,IR,Ambient light", comments="")
    return tmp_path / "lit.csv"


def test_a_files_ambient_column_is_subtracted(table):
    summary = analyse(table, calibration="maxim", without=["breathing", "forecast"]).summary()
    assert summary["heart_rate_bpm"] == pytest.approx(BPM, abs=2)
    assert summary["spo2_pct"] == pytest.approx(SPO2_PCT, abs=1)
    (line,) = (line for line in describe_source(open_file(table)) if line.startswith("ambient"))
    assert "column 4 'Ambient light'" in line
    assert "subtracted" in line


@pytest.mark.parametrize(
    ("columns", "channels"),
    [
        ({"ambient": "none"}, ("ir", "red")),
        ({"ppg": "IR"}, ("ppg", "ambient")),
        ({"ppg": "Ambient light"}, ("ppg",)),
        ({"ambient": "Red"}, ("ir", "ambient")),
    ],
)
def test_the_ambient_column_can_be_chosen(table, columns, channels):
    assert open_file(table, columns=columns).channels == channels


def test_light_that_takes_turns_with_the_leds_is_found(tmp_path):
    samples = lit(LIGHTS["strong flicker"]).round()
    lines = (f"{name},{value:.0f}" for row in samples for name, value in zip(CHANNELS, row, strict=True))
    (tmp_path / "turns.csv").write_text("\n".join(["led,value", *lines]))
    source = open_file(tmp_path / "turns.csv", RATE_HZ)
    assert source.channels == ("ir", "red", "ambient")
    np.testing.assert_array_equal(np.concatenate(list(source.blocks)), samples[:, [1, 0, 2]])
