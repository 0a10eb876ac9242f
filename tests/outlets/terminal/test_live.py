import io
import time
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from rich.console import Console

from edge_ppg.outlets.terminal import SourcePanel
from edge_ppg.reading import ForecastBeat, Reading, Reason

PULSE = np.sin(np.arange(200) / 4)
RUNNING = Reading(
    75, 142.4, [], None, None, 0.31, {"rmssd_ms": Reason.MOTION, "sdnn_ms": Reason.MOTION}, None, 31.0
)


def screen(panel, width=80, height=24):
    console = Console(file=io.StringIO(), width=width, height=height)
    console.print(panel)
    return console.file.getvalue()


def panel_with(reading):
    panel = SourcePanel("wrist")
    detail = SimpleNamespace(raw=np.tile([[20_000.0, 258_000], [20_100, 259_000]], (50, 1)))
    monitor = SimpleNamespace(
        channels=("green", "ir"), pulse_trace=lambda: PULSE, pulse_detail=lambda: detail
    )
    panel.take(reading, monitor, "running", full_scale=2**18 - 1)
    return panel


def trace_rows(text):
    return [line for line in text.splitlines() if not line.isascii()]


def test_shows_values_reasons_and_the_pulse():
    text = screen(panel_with(RUNNING))
    for expected in ("wrist", "1:15", "running", "142 bpm", "0.31", Reason.MOTION.explanation):
        assert expected in text
    assert len(trace_rows(text)) > 4


@pytest.mark.parametrize(("width", "height"), [(200, 60), (40, 12), (24, 14), (80, 6)])
def test_the_trace_gives_way_so_that_the_values_fit(width, height):
    lines = screen(panel_with(RUNNING), width, height).splitlines()
    assert len(lines) <= height
    assert max(map(len, lines)) <= width
    assert " ".join(" ".join(lines).split()).count(Reason.MOTION.explanation) == 2


def test_each_led_has_a_row_and_one_that_needs_a_change_is_the_last_to_give_way():
    roomy, tight = (" ".join(screen(panel_with(RUNNING), height=height).split()) for height in (24, 12))
    bright = "LED ir level 258,500, headroom 1% too bright: lower this LED's current"
    assert f"LED green level 20,050, headroom 92% {bright}" in roomy
    assert bright in tight
    assert "LED green" not in tight


def test_noise_is_not_drawn_as_if_it_were_a_pulse():
    withheld = dict.fromkeys(["heart_rate_bpm", "rmssd_ms", "sdnn_ms", "breaths_per_min"], Reason.NO_PULSE)
    assert len(trace_rows(screen(panel_with(Reading(9, None, [], None, None, 0.0, withheld))))) == 1


@pytest.mark.parametrize("reason", Reason)
def test_every_reason_can_be_shown_in_ascii(reason):
    assert reason.explanation.isascii()


def test_values_vanish_when_samples_stop(monkeypatch):
    assert "waiting for samples" in screen(SourcePanel("wrist"))
    panel = panel_with(RUNNING)
    later_s = time.monotonic() + 60
    monkeypatch.setattr(time, "monotonic", lambda: later_s)
    assert "no samples for" in screen(panel)
    assert "bpm" not in screen(panel)


def test_the_next_interval_stands_beside_the_heart_rate():
    text = screen(panel_with(replace(RUNNING, forecast=[ForecastBeat(0.4213, *[1.0] * 8)])))
    assert "142 bpm  next interval 421 ms" in text


def test_a_biomarker_is_a_score_with_its_scale_and_its_name_stays_text():
    text = screen(panel_with(replace(RUNNING, biomarkers={"[red]LDL\x1b[2J": 0.71, "x" * 90 + "y": 0.2})))
    assert "[red]LDL\\x1b[2J score" in text
    assert "xy score  0.20 from low (0) to high (1)" in text


def test_withheld_biomarkers_give_their_reason():
    reading = replace(RUNNING, biomarkers=None, withheld=RUNNING.withheld | {"biomarkers": Reason.GAP})
    assert f"Biomarkers  {Reason.GAP.explanation}" in screen(panel_with(reading))
