"""Input that other PPG libraries get wrong. This pulse is not the simulator's, so it is new to the model."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_ppg import Monitor, Reason

pytestmark = pytest.mark.filterwarnings("error")


def pulse(bpm=72, rate_hz=100, duration_s=40, diastolic=0.35):
    """Two Gaussians a beat; the systolic one peaks a quarter of the way through it."""
    phase = (np.arange(round(duration_s * rate_hz)) / rate_hz * bpm / 60) % 1
    return np.exp(-0.5 * ((phase - 0.25) / 0.07) ** 2) + diastolic * np.exp(
        -0.5 * ((phase - 0.56) / 0.09) ** 2
    )


def noise(seed, duration_s=40):
    return np.random.default_rng(seed).standard_normal(duration_s * 100)


def read(samples, rate_hz=100):
    return Monitor(rate_hz, ["ppg"]).push(samples)


def rates(readings):
    return [reading.heart_rate_bpm for reading in readings]


def reasons(readings):
    return {reading.withheld.get("heart_rate_bpm") for reading in readings}


def beats(readings):
    return np.array([beat for reading in readings for beat in reading.beats_s])


def assert_right_or_withheld(readings, bpm):
    assert all(rate is None or abs(rate - bpm) < 3 for rate in rates(readings)), rates(readings)


@pytest.mark.parametrize(
    ("bpm", "rate_hz", "diastolic", "scale", "offset"),
    [
        pytest.param(72, 100, 0.35, 1, 0, id="clean"),
        pytest.param(72, 100, 0.35, -1, 0, id="inverted"),
        pytest.param(60, 100, 0.8, 1, 0, id="tall diastolic wave"),
        pytest.param(60, 100, 0.8, -1, 0, id="tall diastolic wave, inverted"),
        pytest.param(32, 100, 0.35, 1, 0, id="32 bpm"),
        pytest.param(38, 100, 0.35, 1, 0, id="38 bpm"),
        pytest.param(210, 100, 0.35, 1, 0, id="210 bpm"),
        pytest.param(72, 20, 0.35, 1, 0, id="20 Hz"),
        pytest.param(72, 2000, 0.35, 1, 0, id="2000 Hz"),
        pytest.param(72, 100, 0.35, 1, 1e9, id="huge offset"),
        pytest.param(72, 100, 0.35, 1e-15, 0, id="tiny units"),
    ],
)
def test_gives_the_right_rate_and_beats(bpm, rate_hz, diastolic, scale, offset):
    readings = read(offset + scale * pulse(bpm, rate_hz, 60, diastolic), rate_hz)
    assert reasons(readings[:7]) == {Reason.WARMING_UP}
    assert rates(readings[9:]) == pytest.approx([bpm] * 51, abs=1)
    beats_s = beats(readings[9:])
    beat_number = beats_s * bpm / 60 - 0.25
    assert np.diff(beat_number) == pytest.approx(1, abs=0.02)
    assert np.abs(beat_number - np.round(beat_number)).max() * 60 / bpm < 0.02
    assert len(beats_s) == pytest.approx(51 * bpm / 60, abs=1)
    assert readings[-1].rmssd_ms < 6
    assert readings[-1].quality > 0.9


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    "make",
    [
        pytest.param(lambda seed: np.full(4000, 1000.0 * seed), id="flat"),
        pytest.param(lambda seed: noise(seed, 120), id="white noise"),
        pytest.param(lambda seed: np.cumsum(noise(seed, 120)), id="random drift"),
        pytest.param(lambda seed: np.cumsum(np.cumsum(noise(seed, 120))), id="smooth drift"),
        pytest.param(lambda seed: np.round(0.3 * noise(seed, 120)), id="flickering last bit"),
        pytest.param(lambda seed: np.arange(4000.0) * (seed + 1), id="a counter"),
        pytest.param(lambda seed: np.repeat(72 + 3 * noise(seed, 1), 100), id="a series of rates"),
    ],
)
def test_finds_no_pulse_where_there_is_none(make, seed):
    readings = read(make(seed))
    assert set(rates(readings)) == {None}
    assert len(beats(readings)) == 0
    assert {reading.rmssd_ms for reading in readings} == {None}
    assert np.median([reading.quality for reading in readings]) < 0.1
    assert Reason.NO_PULSE in reasons(readings)


@pytest.mark.parametrize("off", [np.zeros(2000), 0.02 * noise(0, 20), 0.3 * noise(1, 20) - 500], ids=range(3))
def test_band_taken_off_and_put_back(off):
    readings = read(np.concatenate([pulse(72), off, pulse(90)]))
    assert set(rates(readings[44:60])) == {None}
    assert reasons(readings[48:60]) == {Reason.NO_PULSE}
    assert len(beats(readings[43:60])) == 0
    assert_right_or_withheld(readings[:60], 72)
    assert_right_or_withheld(readings[60:], 90)
    assert None not in rates(readings[70:])


def test_a_long_gap_is_withheld_and_no_interval_crosses_it():
    samples = pulse(duration_s=80)
    samples[3000:3500] = np.nan
    samples[3500:] = np.roll(samples[3500:], 30) + 40
    readings = read(samples)
    assert reasons(readings[30:35]) == {Reason.GAP}
    assert_right_or_withheld(readings, 72)
    assert None not in rates(readings[43:])
    assert not np.any((beats(readings) > 30) & (beats(readings) < 35))
    assert max(reading.rmssd_ms for reading in readings[50:]) < 3


@pytest.mark.parametrize("lost", [1, 9, 24])
def test_short_gaps_are_ridden_over(lost):
    samples = pulse(duration_s=90)
    for start in range(1000, 9000, 1190):
        samples[start : start + lost] = np.nan
    readings = read(samples)
    assert rates(readings[7:]) == pytest.approx([72] * 83, abs=1)
    assert readings[-1].rmssd_ms < 4


def test_all_samples_lost():
    assert reasons(read(np.full(2000, np.nan))) == {Reason.GAP}


@pytest.mark.parametrize(
    "start",
    [np.zeros(1000), 1000 * noise(0, 10), np.full(1000, np.nan), np.r_[2e6, pulse(duration_s=10)[1:]]],
    ids=range(4),
)
def test_a_bad_start_does_not_spoil_the_rest(start):
    readings = read(np.concatenate([start, pulse(duration_s=50)[1000:]]))
    assert_right_or_withheld(readings, 72)
    assert None not in rates(readings[23:])
    assert np.diff(beats(readings[25:])) == pytest.approx(60 / 72, abs=0.01)


def test_led_gain_steps_are_ridden_over():
    gain = np.repeat([1, 1.8, 0.7, 1.2], 1525)
    readings = read(gain * (1e5 - 1000 * pulse(duration_s=61)))
    assert rates(readings[7:]) == pytest.approx([72] * 54, abs=1)


def test_clipping_keeps_the_rate_and_withholds_variability():
    readings = read(np.minimum(pulse(duration_s=70), 0.5))
    assert rates(readings[9:]) == pytest.approx([72] * 61, abs=1)
    assert readings[-1].withheld["rmssd_ms"] == Reason.CLIPPED


@pytest.mark.parametrize("bpm", [235, 260])
def test_a_rate_beyond_the_range_is_not_halved(bpm):
    assert set(rates(read(pulse(bpm)))) == {None}


def test_a_short_signal_is_warming_up():
    assert reasons(read(pulse(duration_s=3.5))) == {Reason.WARMING_UP}


@given(
    st.lists(
        st.tuples(st.integers(0, 1499), st.integers(1, 400), st.integers(0, 2), st.floats()), max_size=12
    )
)
def test_no_values_raise_or_leave_a_reading_malformed(damage):
    samples = np.column_stack([pulse(duration_s=15), pulse(duration_s=15), noise(0, 15)])
    for start, length, column, value in damage:
        samples[start : start + length, column] = value
    for reading in Monitor(100, ["green", "green2", "acc_x"]).push(samples):
        fields = json.loads(json.dumps(reading.to_dict(), allow_nan=False))
        assert {name for name, value in fields.items() if value is None} == set(fields["withheld"])
        assert 0 <= reading.quality <= 1
