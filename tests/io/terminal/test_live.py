import io
import time

import numpy as np
import pytest
from rich.console import Console

from edge_ppg.io.terminal import SourcePanel
from edge_ppg.reading import Reading, Reason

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
    panel.update(reading, PULSE, "running")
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
