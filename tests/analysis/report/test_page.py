import re
import time
from datetime import UTC, datetime, timedelta
from html import unescape

import numpy as np
import pytest

from edge_ppg import Monitor
from edge_ppg.analysis.report.page import Report
from edge_ppg.analysis.report.times import Timeline, share
from edge_ppg.io.monitor_options import MonitorOptions
from edge_ppg.io.source import SampleSource
from edge_ppg.reading import Reason
from edge_ppg.recordings.replay import FileOptions, replay_file, replay_samples
from edge_ppg.simulation import Scenario, simulate
from tests.analysis.overview.histories import FROM_90_PCT, dips, replay_of


def page_of(*arguments, **options):
    return Report(replay_of(*arguments, **options)).html("night.edf")


def words_of(page):
    return " ".join(unescape(re.sub("<style>.*</style>|<[^>]*>", " ", page, flags=re.DOTALL)).split())


def chart_of(page, title):
    return re.search(f'aria-label="{title} over time">(.*?)</figure>', page)[1]


def test_a_night_is_small_and_hides_neither_one_low_second_nor_one_withheld():
    spo2_pct = 96 + np.random.default_rng(0).normal(0, 0.2, 8 * 3600)
    spo2_pct[10_001], spo2_pct[20_001] = 80, np.nan
    page = page_of(spo2_pct)
    assert len(page) < 100_000
    chart = chart_of(page, "SpO2")
    bottom, back = re.search(r'V(\d+)l([^z]*)z" class="range oxygen"', chart).groups()
    lower_edge = int(bottom) + np.cumsum([int(step) for step in re.findall(r"-?\d+", back)[1::2]])
    top_of_80_pct = float(re.search(r'top:([\d.]+)%" class="y">80<', chart)[1])
    assert lower_edge.max() == pytest.approx(3 * top_of_80_pct, abs=1)
    assert '<path d="M625 0H626V300H625z" class="why motion some">' in chart


def test_the_cards_give_the_indices_and_the_hours_add_up():
    words = words_of(page_of(np.r_[dips(60, 3.6), dips(60, 12)]))
    assert "3% desaturations 60.0 an hour 120 in 2 h scored" in words
    assert "4% desaturations 30.0 an hour" in words
    assert re.search(r"Pulse shown 0:00 .* 92 60 100% 1:00:00 .* 84 60 100%", words)


def test_time_below_the_calibration_is_called_out_and_never_given_a_value():
    page = page_of(dips(5, 20), FROM_90_PCT)
    assert "SpO2 was <87% for 1 min" in words_of(page)
    assert "Lowest SpO2 <87 %" in words_of(page)
    assert "why below_calibration" in chart_of(page, "SpO2")


@pytest.mark.parametrize(
    ("arguments", "explanation"),
    [
        ((dips(2, 8), None), "--calibration"),
        ((dips(5, 8),), "5 in 5 min an index needs 1 h"),
        (([96] * 30,), "never valid for 1 min on end"),
        (([96],), "1 s"),
        (([np.nan] * 30,), "There is no SpO2: too much movement"),
        ((np.r_[dips(3, 8), [np.nan] * 720],), "SpO2 was valid for 3 min, 20% of the time. The oxygen"),
        (
            (np.tile([96] * 40 + [np.nan] * 20, 20),),
            "valid for 13 min 20 s, 67% of the time. Desaturations need 1 min unbroken, so none of it was",
        ),
        (([96] * 2 + [np.nan] * 203,), "SpO2 no value too much movement shown for only 2 s"),
    ],
)
def test_it_says_why_a_figure_is_missing_or_partial(arguments, explanation):
    page = page_of(*arguments)
    assert explanation in words_of(page)
    assert not re.search(r"\b(nan|inf|None)\b", page)


def test_the_lowest_spo2_has_one_value_and_one_time():
    spo2_pct = np.full(300, 96.0)
    spo2_pct[100], spo2_pct[200:220] = 89, 90
    words = words_of(page_of(spo2_pct))
    assert "Lowest SpO2 89 % at 1:41" in words
    assert "Lowest SpO2 1:41 \N{MIDDLE DOT} 60 bpm \N{MIDDLE DOT} SpO2 89%" in words


def test_an_oximeter_gives_the_figures_under_its_name_only_where_the_band_has_none():
    oximeter_pct = [None] * 60 + dips(5, 8).round().tolist()
    alone, beside = (
        words_of(page_of([97] * 360, *calibration, oximeter_pct=oximeter_pct)) for calibration in ([None], [])
    )
    assert "4% desaturations, by the reference device 5 in 5 min" in alone
    assert "Lowest SpO2, by the reference device 88 %" in alone
    assert "There is no SpO2" not in alone
    assert "Lowest SpO2 97 %" in beside
    assert "SpO2, by the reference device 94 %" in beside


@pytest.mark.parametrize(
    ("duration_s", "noise_only", "said"),
    [(4, False, "record a minute or more"), (60, True, "no pulse found")],
)
def test_without_a_heart_rate_it_says_why_and_draws_no_empty_chart(duration_s, noise_only, said):
    band = simulate(Scenario(duration_s, off_wrist_s=[(-5, np.inf)] * noise_only))
    source = SampleSource(band.rate_hz, band.channels, iter([band.samples]))
    page = Report(replay_samples("", source, Monitor(band.rate_hz, band.channels))).html("")
    assert re.search(f"No heart rate: [^.]*{said}", words_of(page))
    assert "calibrat" not in words_of(page)
    assert "over time" not in page


@pytest.mark.parametrize("name", ["empatica_e4/BVP.csv", "galaxy_watch5_PPG.csv"])
def test_the_typical_fastest_and_slowest_pulses_of_a_real_wrist_have_their_beats(data_dir, name):
    with replay_file(data_dir / "user-files" / name, FileOptions(), MonitorOptions()) as replay:
        page = Report(replay).html(name)
    figures = re.findall(r"<b>(Typical|Fastest|Slowest).*?(\d+) bpm(.*?)</figure>", page)
    assert len(figures) >= 2
    crests = {}
    for title, rate_bpm, drawing in figures:
        crests[title] = [int(y) for y in re.findall(r"M\d+ (\d+)h\.01", drawing)]
        assert len(crests[title]) == pytest.approx(int(rate_bpm) * 8 / 60, abs=2)
    assert np.median(crests["Typical"]) < 75  # near the top of 300, so no artefact dwarfs them


def test_names_stay_text_and_nothing_is_fetched():
    name = '<img src="x">&'
    replay = replay_of([96] * 20, fields=lambda s: {"biomarkers": {name: 0.25} if s > 5 else Reason.MOTION})
    page = Report(replay).html(name, [name], name)
    assert "<img" not in page
    assert f"{name} median 0.25" in words_of(page)
    assert not re.search(r"<script|<link|href=|url\(|https?:", page)


@pytest.fixture
def in_berlin(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


def test_times_of_day_are_local_and_follow_a_change_of_the_clocks(in_berlin):
    timeline = Timeline(datetime(2026, 3, 28, 23, 20, tzinfo=UTC) - timedelta(seconds=0.3), 4 * 3600)
    hours_s = timeline.round_times(0, timeline.duration_s, 4)
    assert list(map(timeline.label, hours_s)) == ["01:00", "03:00", "04:00", "05:00"]
    assert timeline.describe().endswith("Sun 29 Mar 2026, 00:20 UTC+01:00")


def test_times_that_come_twice_in_autumn_are_told_apart_and_explained(in_berlin):
    timeline = Timeline(datetime(2026, 10, 24, 22, 20, tzinfo=UTC), 4 * 3600)
    hours_s = timeline.round_times(0, timeline.duration_s, 4)
    assert list(map(timeline.label, hours_s)) == ["01:00", "02:00 CEST", "02:00 CET", "03:00"]
    assert words_of(timeline.clock_change()).startswith("The clocks went back 1 h, from CEST to CET")
    assert Timeline(timeline.start_utc, 3600).clock_change() is None


def test_a_share_is_never_rounded_to_all_or_nothing():
    parts = (0, 1, 500, 9999, 10_000)
    assert [share(part, 10_000) for part in parts] == ["0%", "<0.1%", "5.0%", "99.9%", "100%"]
