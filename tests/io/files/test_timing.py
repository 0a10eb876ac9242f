"""Each file here has the true sample time as its signal, so the output shows the timing error directly."""

import time
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_ppg import Monitor
from edge_ppg.errors import InputError
from edge_ppg.simulation import Scenario, simulate

UNIX_S = 1_700_000_000


def table(stamps, true_s, header="time,ppg"):
    cells = ["" if stamp != stamp else stamp for stamp in np.asarray(stamps).tolist()]
    return [header, *(f"{cell},{value:.6f}" for cell, value in zip(cells, true_s, strict=True))]


def clock(rate_hz, duration_s, *pauses):
    times_s = np.arange(round(duration_s * rate_hz)) / rate_hz
    for start_s, stop_s in pauses:
        times_s = times_s[(times_s < start_s - 1e-9) | (times_s >= stop_s - 1e-9)]
    return times_s


def assert_timing(result, duration_s, error_s, lost_s=0.0):
    error = result.ppg - result.times_s
    assert np.nanmax(np.abs(error)) <= error_s
    slack_s = error_s + 1.01 / result.rate_hz
    assert len(error) / result.rate_hz == pytest.approx(duration_s, abs=slack_s)
    assert np.isnan(error).sum() / result.rate_hz == pytest.approx(lost_s, abs=2 * slack_s if lost_s else 0)


def batch_ends(times_s, rows):
    return times_s[np.minimum(np.arange(len(times_s)) // rows * rows + rows - 1, len(times_s) - 1)]


@pytest.mark.parametrize("rate_hz", [20, 64, 135.5, 500, 2000])
@pytest.mark.parametrize("unit_s", [1, 1e-3, 1e-6, 1e-9])
def test_unit_and_rate_come_from_the_stamps(read_lines, rate_hz, unit_s):
    times_s = clock(rate_hz, 4)
    result = read_lines(table((UNIX_S + times_s) / unit_s, times_s))
    assert result.rate_hz == pytest.approx(rate_hz, rel=1e-4)
    assert result.start_utc == datetime.fromtimestamp(UNIX_S, UTC)
    assert_timing(result, 4, 1e-4)


@pytest.mark.parametrize(
    ("unit_s", "first"),
    [(1, 0), (1, -3), (1e-3, 0), (1e-3, 2e9), (1e-6, 2e9), (1e-9, 2e15), (86400, 45000.5)],
)
def test_uptime_and_spreadsheet_stamps_need_no_unit(read_lines, unit_s, first):
    times_s = clock(50, 10)
    result = read_lines(table(first + times_s / unit_s, times_s))
    assert (result.rate_hz, result.start_utc) == (50, None)
    assert_timing(result, 10, 1e-4)


def test_stamps_that_rise_by_one_need_a_unit_or_a_rate(read_lines):
    times_s = clock(1000, 2)
    with pytest.raises(InputError, match="--rate"):
        read_lines(table(np.arange(2000), times_s))
    assert read_lines(table(np.arange(2000), times_s), 100).rate_hz == 100
    assert_timing(read_lines(table(np.arange(2000), times_s, "time_ms,ppg")), 2, 1e-6)


@pytest.mark.parametrize("rate_hz", [25, 64, 125, 256, 750])
@pytest.mark.parametrize("tick_s", [0.001, 0.01, 0.0156])
def test_rounded_stamps(read_lines, rate_hz, tick_s):
    times_s = clock(rate_hz, 20)
    result = read_lines(table(np.floor(times_s / tick_s + 1e-6) * tick_s, times_s, "time_s,ppg"))
    assert_timing(result, 20, tick_s)


@pytest.mark.parametrize("jitter_s", [0.001, 0.004, 0.02])
def test_jitter_does_not_reach_the_samples(read_lines, jitter_s):
    times_s = clock(100, 60)
    late_s = np.random.default_rng(0).exponential(jitter_s, len(times_s))
    result = read_lines(table(1000 * (times_s + late_s), times_s))
    assert result.rate_hz == pytest.approx(100, rel=0.02)
    assert_timing(result, 60, 0.5 * jitter_s)


def test_truly_uneven_sampling_is_followed(read_lines):
    rates_hz = 135 + 15 * np.sin(np.arange(8000) / 400)
    times_s = np.cumsum(1 / rates_hz) - 1 / 135
    assert_timing(read_lines(table(times_s, times_s)), times_s[-1], 0.02)


@pytest.mark.parametrize(("rate_hz", "rows"), [(100, 9), (55, 40), (25, 25), (25, 300)])
@pytest.mark.parametrize("writing_s", [0, 0.0002])
def test_batches_stamped_on_arrival(read_lines, rate_hz, rows, writing_s):
    times_s = clock(rate_hz, 120)
    index = np.arange(len(times_s))
    late_s = np.random.default_rng(1).uniform(0, 0.03, len(times_s))[index // rows]
    stamps_s = UNIX_S + batch_ends(times_s, rows) + late_s + index % rows * writing_s
    result = read_lines(table(stamps_s, times_s))
    assert result.rate_hz == pytest.approx(rate_hz, rel=0.01)
    assert_timing(result, 120, 0.05)


@pytest.mark.parametrize("rate_hz", [25, 99.3, 100])
@pytest.mark.parametrize("between", ["repeated", "blank", "zero"])
def test_whole_second_stamps_with_a_pause(read_lines, rate_hz, between):
    times_s = clock(rate_hz, 90, (39.6, 49.6))
    stamps = UNIX_S + np.floor(times_s + 0.4 + 1e-9)
    if between != "repeated":
        stamps[np.diff(stamps, prepend=stamps[0]) == 0] = np.nan if between == "blank" else 0
    assert_timing(read_lines(table(stamps, times_s)), 90, 0.045, lost_s=10)


def test_a_fast_sensor_on_a_whole_second_clock_loses_no_rows(read_lines, caplog):
    times_s = clock(25.2, 400)
    stamps = np.where(np.arange(len(times_s)) % 25 == 0, np.floor(UNIX_S + times_s + 0.5), np.nan)
    result = read_lines(table(stamps, times_s))
    assert_timing(result, 400, 1)
    np.testing.assert_allclose(np.diff(result.ppg), 1 / result.rate_hz, rtol=0.02)
    assert not caplog.text


def test_rows_with_the_newest_first_are_refused(read_lines):
    times_s = clock(50, 10)[::-1]
    with pytest.raises(InputError, match="run backwards"):
        read_lines(table(times_s, times_s), 50)


@pytest.mark.parametrize("pause", [(0.5, 1.0), (3, 3.2), (2, 600), (20, 25), (28.5, 29.5)])
def test_a_pause_is_a_gap_of_its_true_length(read_lines, pause):
    duration_s = max(30, pause[1] + 0.5)
    times_s = clock(100, duration_s, pause)
    result = read_lines(table(times_s, times_s))
    assert result.rate_hz == 100
    assert_timing(result, duration_s, 1e-6, lost_s=pause[1] - pause[0])


def test_frequent_lost_packets_do_not_lower_the_rate(read_lines):
    times_s = clock(100, 30, *((second + 0.5, second + 0.6) for second in range(29)))
    result = read_lines(table(times_s, times_s))
    assert result.rate_hz == 100
    assert_timing(result, 30, 1e-6, lost_s=2.9)


def test_a_stall_that_catches_up_loses_nothing(read_lines):
    times_s = clock(100, 30)
    assert_timing(
        read_lines(table(np.where((times_s > 12) & (times_s < 13), 13, times_s), times_s)), 30, 1e-6
    )


@pytest.mark.parametrize("rows", [[0], [1], [50], [1500, 1600], [2999]])
@pytest.mark.parametrize("stray", [0, 17, UNIX_S - 60, UNIX_S + 60, 9e15])
def test_a_stray_stamp_changes_nothing(read_lines, rows, stray):
    times_s = clock(100, 30)
    stamps = UNIX_S + times_s
    stamps[rows] = stray
    result = read_lines(table(stamps, times_s))
    assert_timing(result, 30, 1e-5)
    assert abs(result.start_utc.timestamp() - UNIX_S) < 1e-3


def test_rows_sent_twice_count_once(read_lines):
    times_s = clock(100, 30)
    times_s = np.concatenate([times_s[:1500], times_s[1460:]])
    assert_timing(read_lines(table(times_s, times_s)), 30, 1e-6)


def test_a_wrapping_clock_is_seamless(read_lines, caplog):
    times_s = clock(50, 140)
    assert_timing(read_lines(table(np.round(1000 * times_s) % 65536, times_s)), 140, 1e-6)
    assert not caplog.text


def test_a_restarted_clock_keeps_every_second_and_says_so(read_lines, caplog):
    times_s = clock(100, 40)
    assert_timing(read_lines(table(times_s % 25, times_s)), 40, 1e-6, lost_s=1)
    assert "go back by 25 s at 25 s" in caplog.text


def test_a_jump_of_years_is_refused(read_lines):
    times_s = clock(100, 30)
    lines = table(times_s + UNIX_S * (times_s > 20), times_s)
    with pytest.raises(InputError, match=r"jump ahead.*time=none"):
        read_lines(lines)
    assert_timing(read_lines(lines, 100, time="none"), 30, 1e-6)


@pytest.mark.parametrize(("first_hz", "second_hz"), [(25, 100), (100, 25), (135, 55)])
@pytest.mark.parametrize("tick_s", [1e-6, 1])
def test_a_change_of_rate_is_followed(read_lines, first_hz, second_hz, tick_s):
    times_s = np.concatenate([clock(first_hz, 60), 60 + clock(second_hz, 120)])
    result = read_lines(table(np.floor(times_s / tick_s + 1e-6) * tick_s, times_s, "time_s,ppg"))
    error_s = (result.ppg - result.times_s)[-50 * first_hz :]
    assert np.abs(error_s).max() < 0.05 + tick_s
    assert np.ptp(error_s) < 0.05


def test_stamps_outweigh_a_declared_rate(read_lines, caplog):
    times_s = clock(55, 20)
    result = read_lines(table(1000 * times_s, times_s, "time_ms,ppg"), 135)
    assert result.rate_hz == 55
    assert "55 Hz, not 135" in caplog.text
    assert_timing(result, 20, 1e-6)


@pytest.mark.parametrize("stamps", [np.full(500, 1.7e12), np.random.default_rng(3).integers(18, 23, 500)])
def test_stamps_that_get_nowhere(read_lines, stamps):
    times_s = clock(50, 10)
    lines = table(stamps, times_s)
    with pytest.raises(InputError, match=r"do not advance.*--rate"):
        read_lines(lines)
    assert_timing(read_lines(lines, 50), 10, 1e-6)


@pytest.mark.parametrize("wrap", [16, 256, 10**9])
def test_a_sample_counter_shows_losses(read_lines, wrap):
    times_s = clock(50, 20, (9.64, 9.84))
    result = read_lines(table(np.round(times_s * 50).astype(int) % wrap, times_s, "nSeq,ppg"), 50)
    assert_timing(result, 20, 1e-6, lost_s=0.2)


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%dT%H:%M:%S.%f",
        "%Y/%m/%d %H:%M:%S:%f",
        '"%Y-%m-%d %H:%M:%S,%f"',
        "%d/%m/%Y %H:%M:%S.%f",
        "%m/%d/%y %I:%M:%S.%f %p",
        "%d.%m.%Y %H:%M:%S.%f",
        "%d %b %Y %H:%M:%S.%f",
        "%a %H:%M:%S.%f",
        "%H:%M:%S.%f",
        "%M:%S.%f",
    ],
)
def test_written_dates_across_midnight(read_lines, form):
    times_s = clock(25, 40, (18, 23))
    start = datetime(2024, 2, 1, 23, 59, 40)
    result = read_lines(table([(start + timedelta(seconds=s)).strftime(form) for s in times_s], times_s))
    assert result.start_utc is None
    assert_timing(result, 40, 1e-6, lost_s=5)


@pytest.mark.parametrize(("zone", "hour"), [("Z", 12), ("+02:00", 10), (" -0500", 17)])
def test_a_stated_zone_gives_utc(read_lines, zone, hour):
    times_s = clock(25, 10)
    stamps = [(datetime(2024, 2, 1, 12) + timedelta(seconds=s)).isoformat() + zone for s in times_s]
    result = read_lines(table(stamps, times_s))
    assert result.start_utc == datetime(2024, 2, 1, hour, tzinfo=UTC)
    assert_timing(result, 10, 1e-6)


def test_dates_that_a_spreadsheet_cut_to_minutes(read_lines):
    times_s = clock(25, 400)
    stamps = [f"{datetime(2024, 2, 1, 23, 57, 20) + timedelta(seconds=s):%d/%m/%Y %H:%M}" for s in times_s]
    assert_timing(read_lines(table(stamps, times_s)), 400, 1e-6)


def test_the_fraction_of_a_second_is_not_the_clock(read_lines, caplog):
    times_s = clock(50, 20)
    lines = table([f"12:00:{int(s):02},{round(1000 * s) % 1000}" for s in times_s], times_s, "time,ms,ppg")
    assert_timing(read_lines(lines), 20, 1e-6)
    read_lines(lines, time="ms")
    assert "those rows are left out" in caplog.text


def test_the_sensors_stamps_are_preferred_to_the_phones(read_lines):
    times_s = clock(50, 20)
    stamps = [f"{1000 * late_s},{1000 * s}" for late_s, s in zip(1.1 * times_s, times_s, strict=True)]
    assert_timing(read_lines(table(stamps, times_s, "Phone time,sensor time,ppg")), 20, 1e-6)


@given(
    rate_hz=st.floats(20, 300),
    rows=st.integers(1, 20),
    pause_batch=st.integers(30, 60),
    lost_batches=st.integers(0, 200),
)
def test_any_batching_and_loss_keeps_the_time_axis(read_lines, rate_hz, rows, pause_batch, lost_batches):
    index = np.arange((120 + lost_batches) * rows)
    index = np.delete(index, slice(pause_batch * rows, (pause_batch + lost_batches) * rows))
    times_s = index / rate_hz
    result = read_lines(table(batch_ends(times_s, rows), times_s, "time [s],ppg"))
    assert result.rate_hz == pytest.approx(rate_hz, rel=1e-3)
    assert np.nanmax(np.abs(result.ppg - result.times_s)) < 0.6 / rate_hz
    assert result.times_s[-1] == pytest.approx(times_s[-1], abs=1 / rate_hz)


@pytest.mark.parametrize("bytes_at_a_time", [23, 700, 5000])
def test_a_pipe_gives_the_samples_that_the_file_does(read, read_lines, pipe, bytes_at_a_time):
    times_s = clock(50, 60, (20, 23))
    late_s = np.random.default_rng(2).exponential(0.01, len(times_s))
    lines = table(np.round(batch_ends(times_s, 5) % 45 + late_s, 3), times_s)
    pipe("\n".join(lines).encode(), bytes_at_a_time)
    np.testing.assert_allclose(read("-").samples, read_lines(lines).samples, atol=1e-8)


@pytest.mark.filterwarnings("error")
def test_an_infinite_second_is_a_stray_stamp(read_lines):
    times_s = clock(50, 10)
    stamps = [f"10:00:{s:06.3f}" for s in times_s]
    stamps[20:22] = ["10:00:00.1e999"] * 2
    assert_timing(read_lines(table(stamps, times_s)), 10, 1e-6)


def worst_stretch(result):
    """Of any 8 s. A step that hides lost rows says nothing of the rate."""
    steps = np.diff(result.ppg) * result.rate_hz
    steps = steps[steps < 2.5]
    return np.abs(np.convolve(steps, np.ones(8 * 50) / (8 * 50), "valid") - 1).max()


@pytest.mark.parametrize("rows", [1, 10, 50])
def test_very_jittery_arrival_stamps_stretch_no_window(read_lines, rows):
    times_s = clock(50, 200)
    late_s = np.random.default_rng(rows).exponential(0.5, len(times_s))[np.arange(len(times_s)) // rows]
    stamps_s = np.maximum.accumulate(UNIX_S + batch_ends(times_s, rows) + late_s)
    assert worst_stretch(read_lines(table(stamps_s, times_s))) < 0.03


@pytest.mark.parametrize("share", [0.02, 0.1])
def test_packets_lost_under_whole_second_stamps_are_gaps(read_lines, share):
    times_s = clock(50, 200)
    times_s = times_s[np.random.default_rng(0).random(1000).repeat(10) > share]
    result = read_lines(table(np.floor(UNIX_S + times_s), times_s))
    assert worst_stretch(result) < 0.01
    assert np.nanmax(np.abs(np.diff(result.ppg[50:-200]))) < 0.03  # no join is unmarked, but at the ends
    short_ticks = np.mean(np.bincount(times_s.astype(int)) < 50)
    assert np.isnan(result.ppg).mean() == pytest.approx(short_ticks, abs=0.02)


@pytest.mark.parametrize("packet_rows", [2, 3, 10])
def test_heavy_loss_under_whole_second_stamps_stretches_no_minute(read_lines, packet_rows):
    times_s = clock(25, 240)
    times_s = times_s[np.random.default_rng(1).random(6000 // packet_rows).repeat(packet_rows) > 0.2]
    result = read_lines(table(np.floor(UNIX_S + times_s), times_s))
    late_s = np.arange(len(result.ppg)) / result.rate_hz - result.ppg
    assert np.ptp(np.nanpercentile(late_s, [1, 99])) < 1.2  # where in its second a packet was lost is unknown


@pytest.mark.parametrize(
    ("rate_hz", "packet_rows", "share", "has_hrv"),
    [(25, 12, 0, True), (50.3, 10, 0, True), (25, 5, 0.01, True), (100, 4, 0.1, False), (25, 5, 0.25, False)],
)
def test_packets_under_whole_second_stamps_give_no_wrong_vital(
    read_lines, rate_hz, packet_rows, share, has_hrv
):
    def vitals(samples, at_hz):
        readings = Monitor(at_hz, ["green"], without=["breathing", "forecast"]).push(samples)[:115]
        return np.array([[reading.heart_rate_bpm, reading.rmssd_ms] for reading in readings], float)

    pulse = simulate(Scenario(120, rate_hz, ("green",), heart_rate_bpm=80), 1).samples[:, 0]
    rows = np.arange(len(pulse))
    is_kept = (np.random.default_rng(2).random(len(rows)) >= share)[rows // packet_rows]
    stamps = np.floor(UNIX_S + 0.37 + batch_ends(rows / rate_hz, packet_rows))
    result = read_lines(table(stamps[is_kept], pulse[is_kept]))
    errors = np.abs(vitals(result.ppg, result.rate_hz) - vitals(pulse, rate_hz))
    assert not (errors > 4).any()
    assert np.isfinite(errors[:, 1]).any() == has_hrv
    assert np.isfinite(errors[:, 0]).mean() > 0.7 or share > 0.2


def test_a_clock_that_ticks_about_once_a_sample_is_not_taken_for_loss(read_lines):
    times_s = clock(25, 40)
    stamps_s = np.ceil(times_s / 0.033) * 0.033
    result = read_lines(table(stamps_s, times_s))
    np.testing.assert_allclose(np.diff(result.ppg[:-1]), 1 / result.rate_hz, atol=0.001)
    assert read_lines(table(np.delete(stamps_s, [3, 4]), times_s[2:])).rate_hz == pytest.approx(25, rel=0.01)


def test_rows_lost_at_random_under_exact_stamps_keep_their_times(read_lines):
    times_s = clock(100, 30)[np.random.default_rng(0).random(3000) > 0.05]
    result = read_lines(table(times_s, times_s))
    assert result.rate_hz == 100
    assert_timing(result, 30, 1e-6)


@pytest.fixture
def in_zone(monkeypatch):
    def in_zone(rule):
        monkeypatch.setenv("TZ", rule)
        time.tzset()

    yield in_zone
    monkeypatch.undo()
    time.tzset()


BERLIN = "CET-1CEST,M3.5.0,M10.5.0/3"


@pytest.mark.parametrize(
    ("zone", "start", "change_s", "pause_s"),
    [
        (BERLIN, "2024-03-31T01:59:40", 3600, 0),
        (BERLIN, "2024-03-31T01:59:40", 3600, 90),
        (BERLIN, "2024-10-27T02:59:40", -3600, 0),
        (BERLIN, "2024-10-27T02:59:40", -3600, 90),
        ("UTC0", "2024-03-10T01:59:40", 3600, 0),
        ("UTC0", "2024-11-03T01:59:40", -3600, 0),
        (BERLIN, "2024-06-02T01:59:40", 0, 3600),
    ],
)
def test_local_stamps_across_a_change_of_the_clocks(read_lines, in_zone, zone, start, change_s, pause_s):
    in_zone(zone)
    times_s = clock(25, 40 + pause_s, (20, 20 + pause_s))
    local_s = times_s + change_s * (times_s >= 20)
    stamps = [
        (datetime.fromisoformat(start) + timedelta(seconds=s)).isoformat("T", "milliseconds") for s in local_s
    ]
    assert_timing(read_lines(table(stamps, times_s)), 40 + pause_s, 1e-5, pause_s)
