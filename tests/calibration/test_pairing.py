"""Each way of saving a reference, on a clock that is wrong, ends up on the band's clock."""

import heapq
import struct
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from edfio import Edf, EdfSignal

from edge_ppg import InputError
from edge_ppg.calibration import intervals
from edge_ppg.calibration.lag import find_clock_lag
from edge_ppg.calibration.measurements import Reference
from edge_ppg.calibration.pairing import pair
from edge_ppg.calibration.sessions import Sessions
from edge_ppg.recordings.recorder import Recorder
from edge_ppg.simulation import Scenario, simulate
from edge_ppg.simulation.virtual.air import Air, simulated_events
from edge_ppg.simulation.virtual.devices import VirtualWeBe
from edge_ppg.simulation.virtual.wearer import Wearer
from firmware_bridge.events import Event, Identity, Kind, Role, Target
from firmware_bridge.protocols.references import HeartRateStrap

WEARER = Scenario(
    180, 25, ("green",), heart_rate_bpm=[(0, 65), (50, 65), (80, 95), (120, 75)], variability=0.05
)
UNIX_S = 1704067200
LAG_S = 23
SECONDS = np.arange(8, 176)


@cache
def band(seed=0):
    return simulate(WEARER, seed)


def table(header, *columns):
    return "\n".join(
        [header, *(",".join(f"{cell:.4f}" for cell in row) for row in zip(*columns, strict=True))]
    )


def paired(tmp_path, reference, **options):
    time_s = UNIX_S + np.arange(len(band().samples)) / WEARER.rate_hz
    (tmp_path / "band.csv").write_text(table("timestamp,green", time_s, band().samples[:, 0]))
    (tmp_path / "strap.csv").write_text(reference)
    (session,) = Sessions([tmp_path / "band.csv"], [tmp_path / "strap.csv"], **options).read()
    return pair(session)


def ecg_of(beats_s, time_s):
    since_s = time_s[:, None] - beats_s
    waves = np.exp(-((since_s / 0.014) ** 2)) + 0.25 * np.exp(-(((since_s - 0.25) / 0.06) ** 2))
    return waves.sum(axis=1) + 0.3 * np.sin(time_s) + 0.01 * np.random.default_rng(0).normal(size=len(time_s))


def with_lost_packets(beats_s):
    kept = (beats_s[1:] < 70) | (beats_s[1:] > 76)
    return table(
        "timestamp,RR-interval [ms]",
        np.ceil(UNIX_S + LAG_S + beats_s[1:][kept]),
        1000 * np.diff(beats_s)[kept],
    )


BEAT_FILES = {
    "stamped at the end": lambda b: table("time,rr", UNIX_S + LAG_S + b[1:], np.diff(b)),
    "stamped at the start": lambda b: table(
        "timestamp,IBI", 1000 * (UNIX_S + LAG_S + b[:-1]), 1000 * np.diff(b)
    ),
    "stamped on arrival": with_lost_packets,
    "hours out": lambda b: table("time,rr", UNIX_S + 9 * 3600 + b[1:], np.diff(b)),
    "bare, begun late": lambda b: table("", 1000 * np.diff(b[30:])),
    "one line": lambda b: " ".join(f"{1000 * length_s:.0f}" for length_s in np.diff(b)),
    "ecg": lambda b: table("time,ECG", UNIX_S + LAG_S + (t := np.arange(0, 180, 1 / 130)), ecg_of(b, t)),
    "ecg, inverted, in ms": lambda b: table(
        "t,ecg", 1000 * (t := np.arange(0, 170, 0.005)), -ecg_of(b - 10, t)
    ),
}


@pytest.mark.parametrize("name", BEAT_FILES)
def test_a_references_beats_land_on_the_true_ones(tmp_path, name):
    if name.startswith("ecg"):
        pytest.importorskip("sleepecg")
    found, true_s = paired(tmp_path, BEAT_FILES[name](band().beats_s)), band().beats_s
    nearest = np.abs(found.reference_beats_s[:, None] - true_s).argmin(axis=1)
    assert len(set(nearest)) > 0.85 * len(true_s)
    assert np.percentile(np.abs(found.reference_beats_s - true_s[nearest]), 90) < 0.05
    assert np.nanmedian(np.abs(found.reference_bpm[SECONDS - 1] - band().heart_rate_bpm(SECONDS))) < 0.4
    true_rmssd_ms = intervals.rmssd_ms(intervals.between(true_s), 180)[170]
    assert intervals.rmssd_ms(found.reference.intervals_s, 180)[170] == pytest.approx(true_rmssd_ms, rel=0.03)


@pytest.mark.parametrize("lag_s", [-40, 0, 600])
@pytest.mark.parametrize("is_averaged", [False, True])
def test_a_planted_lag_is_found_in_rates(tmp_path, lag_s, is_averaged):
    rates_bpm = band().heart_rate_bpm(SECONDS) if is_averaged else band().heart_rate_bpm(SECONDS + 0.5, 1)
    found = paired(tmp_path, table("time,HR [bpm]", UNIX_S + lag_s + SECONDS, rates_bpm.round()))
    assert (found.lag.lag_s, found.reference.is_averaged) == (pytest.approx(lag_s, abs=1), is_averaged)


@pytest.mark.parametrize(
    "reference",
    [
        lambda: table("time_s,pulse", SECONDS, np.full(len(SECONDS), 72)),
        lambda: table("time_s,pulse", SECONDS, 60 + SECONDS / 5),
        lambda: table("rr", np.diff(simulate(replace(WEARER, heart_rate_bpm=75), 1).beats_s)),
    ],
    ids=["level", "steady rise", "another person"],
)
def test_no_lag_is_claimed_where_none_shows(tmp_path, reference):
    assert paired(tmp_path, reference()).lag is None


def lag_of_two_hours(reference_time_s):
    rng = np.random.default_rng(0)
    rates_bpm = 70 + np.convolve(rng.normal(size=7200), np.ones(12), "same")
    reference = replace(Reference.of(pulse_bpm=np.c_[reference_time_s, rates_bpm]), is_averaged=True)
    return find_clock_lag(rates_bpm + 0.3 * rng.normal(size=7200), np.empty((0, 2)), reference), reference


def test_clocks_that_drift_apart_are_followed():
    time_s = np.arange(1.0, 7201)
    lag, reference = lag_of_two_hours(100 + 1.004 * time_s)
    assert lag.removed_from(reference).pulse_bpm[:, 0] == pytest.approx(time_s, abs=1)
    assert not lag.jump_s


@pytest.mark.parametrize("at_s", [1800, 3600])
def test_a_pause_that_was_not_stamped_is_noticed(at_s):
    time_s = np.arange(1.0, 7201)
    assert lag_of_two_hours(time_s + 40 * (time_s > at_s))[0].jump_s == pytest.approx(40, abs=1)


def test_an_unreadable_interval_keeps_its_time_and_parts_its_neighbours():
    rows = intervals.from_strap(np.array([0.8, 0.8, np.nan, 0.9, 1.0]))
    assert rows[:, 0] == pytest.approx([0.8, 1.6, 3.35, 4.35])
    assert intervals.changes_s(rows) == pytest.approx([np.nan, 0, np.nan, 0.1], nan_ok=True)


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        (table("", np.full(100, 96)), "--column KIND=1"),
        (table("time,RR", SECONDS, np.full(len(SECONDS), 14)), "no usable heart rate"),
        (table("time,RR", SECONDS, np.full(len(SECONDS), 700)), "no usable heart rate"),
        (table("time,HR", UNIX_S - 5000 + SECONDS, np.full(len(SECONDS), 70)), "--offset"),
        (table("time_s,HR", 1e20 + 1e6 * SECONDS, np.full(len(SECONDS), 70)), "--offset|no row"),
    ],
    ids=["rate or SpO2", "breaths", "not every beat", "another time", "absurd times"],
)
def test_what_cannot_be_paired_is_refused(tmp_path, reference, message):
    with pytest.raises(InputError, match=message):
        paired(tmp_path, reference)


def test_a_column_can_be_named(tmp_path):
    reference = table("time,a,b", SECONDS, np.full(len(SECONDS), 96), np.full(len(SECONDS), 71))
    assert paired(tmp_path, reference, column="rate=b").reference_bpm[50] == pytest.approx(71)


def test_a_recorded_strap_gives_its_intervals(tmp_path):
    wearer = replace(WEARER, duration_s=90, channels=Scenario().channels)
    events = simulated_events(VirtualWeBe(Wearer(wearer)), [(0, 89)], Air())
    beats_s = Wearer(wearer)._round(0).beats_s
    strap = [Event(0, 1, Kind.CONNECTED, "", Identity("H10", "C0:DE", HeartRateStrap.name).to_json())]
    for second in range(1, 89):
        counts = np.rint(1024 * np.diff(beats_s)[np.ceil(beats_s[1:]) == second]).astype(int)
        packet = struct.pack(f"<BB{len(counts)}H", 0x10, 70, *counts)
        strap.append(Event(second * 10**6, 1, Kind.PACKET, HeartRateStrap.notify_uuids[0], packet))
    with Recorder(tmp_path / "ann.sqlite", [Target("We-Be"), Target("H10", Role.REFERENCE)]) as recorder:
        for event in heapq.merge(events, strap, key=lambda event: event.time_us):
            recorder.add(event)
    found = pair(*Sessions([tmp_path / "ann.sqlite"]).read())
    assert found.lag.lag_s == pytest.approx(0.5, abs=0.6)
    assert np.nanmean(np.abs(found.reference_bpm - found.readings["heart_rate_bpm"])) < 1


@pytest.mark.parametrize("is_named_again", [False, True])
def test_a_record_is_paired_with_its_own_ecg(tmp_path, is_named_again):
    pytest.importorskip("sleepecg")
    ecg = EdfSignal(ecg_of(band().beats_s - 0.3, np.arange(0, 180, 0.005)), 200, label="ECG II")
    Edf([ecg, EdfSignal(band().samples[:, 0], 25, label="Pleth")]).write(path := tmp_path / "both.edf")
    found = pair(*Sessions([path], [path] * is_named_again).read())
    assert found.lag.lag_s == pytest.approx(-0.3, abs=0.2)
