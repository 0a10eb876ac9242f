"""What a stricter or a looser limit of confidence would show, and what a band that nobody wears does."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.accuracy import records
from benchmarks.accuracy.breathing import FAR_OFF_PER_MIN
from benchmarks.accuracy.hard_cases import reference_bpm
from benchmarks.accuracy.held_out import marsh, marsh_breaths_s
from benchmarks.accuracy.scoring import FAR_OFF_BPM
from edge_ppg import Monitor, Reason
from edge_ppg.channels import ACCELERATION_CHANNELS
from edge_ppg.pipeline.outputs.breath_features import BREATH_WINDOW_S
from edge_ppg.pipeline.reasons import REASONS, SHOWN
from edge_ppg.runtime.bundle import DEFAULT_BUNDLE, Bundle
from edge_ppg.simulation.unworn import Place, simulate_unworn
from edge_ppg.training.beats.recordings import wrist_recordings
from edge_ppg.training.beats.settings import HELD_OUT
from edge_ppg.training.breathing.examples import counted_per_min
from edge_ppg.training.corpus import Split, bidmc, bidmc_breaths_s, follow, in_memory

Row = dict[str, str]
_LIMITS = (0.5, 0.7, 0.8, 0.9, 0.95)
_DOUBTS = (None, Reason.MOTION, Reason.POOR_SIGNAL, Reason.CLIPPED)
_UNWORN_S, _UNWORN_RUNS = 300, 96  # a day, over the three places
_UNWORN_SEED = 2**32  # apart from any seed that a person would train with
_VITALS = ("heart_rate_bpm", "rmssd_ms", "breaths_per_min", "spo2_pct")


def confidence(data: Path, bundle: Path | None) -> Iterator[Row]:
    """From each limit up: the share of seconds shown / the share of those that are far off."""
    contents = Bundle.load(bundle or DEFAULT_BUNDLE)

    def rates(record: records.Record) -> np.ndarray:
        hosts = follow(in_memory(record.rate_hz, record.samples, record.channels), contents, "pulse")
        pulses = (host["pulse"] for host in hosts)
        return np.array([(p.bpm, p.chance * (REASONS[int(p.reason)] in _DOUBTS)) for p in pulses])

    wrists = [w for name in ("galaxyppg-aligned", "wrist-exercise") for w in wrist_recordings(data, name)]
    for title, widths in (("with an accelerometer", [4]), ("without one", [1, 4])):
        seconds = []
        for wrist in (w for w in wrists if w.person in HELD_OUT and len(w.channels) in widths):
            found = rates(
                records.Record("", wrist.rate_hz, wrist.channels[: widths[0]], wrist.samples[:, : widths[0]])
            )
            seconds.append(found - np.outer(reference_bpm(wrist, len(found)), [1, 0]))
        yield _row(f"heart rate, held-out wrists {title}", seconds, FAR_OFF_BPM)
    exercise = [*records.ieee_spc(data, treadmill=True), *records.ieee_spc(data, treadmill=False)]
    seconds = [
        rates(r).take(r.window_end_s - 1, 0, mode="clip") - np.outer(r.reference_bpm, [1, 0])
        for r in exercise
    ]
    yield _row("heart rate, IEEE SPC 2015", seconds, FAR_OFF_BPM)

    for title, recordings, read_breaths in (
        (
            "BIDMC's validation people",
            [r for r in bidmc(data) if r.split is Split.VALIDATION],
            bidmc_breaths_s,
        ),
        ("MARSH", marsh(data), marsh_breaths_s),
    ):
        seconds = []
        for recording in recordings:
            beliefs = (
                (h["breath_rate"], h["breath_reason"])
                for h in follow(recording.open(), contents, "breathing")
            )
            found = np.array(
                [(rate.per_min, rate.chance * (reason.item() == SHOWN)) for rate, reason in beliefs]
            )
            reference = counted_per_min(read_breaths(data, recording.name), np.arange(1, len(found) + 1))
            seconds.append((found - np.outer(reference, [1, 0]))[BREATH_WINDOW_S - 1 :])
        yield _row(f"breathing, {title}", seconds, FAR_OFF_PER_MIN)


def unworn(_data: Path, bundle: Path | None) -> Iterator[Row]:
    """Simulated: the seconds with each vital sign, in a day of bands that nobody wears."""
    layouts = [
        colours + axes
        for colours in (("green",), ("green", "red", "ir"))
        for axes in ((), ACCELERATION_CHANNELS)
    ]
    for number, place in enumerate(Place):
        counts = np.zeros(len(_VITALS), int)
        for index in range(_UNWORN_RUNS):
            rng = np.random.default_rng((_UNWORN_SEED, number, index))
            rate_hz, channels = (25, 50, 100)[index % 3], layouts[index % len(layouts)]
            samples = simulate_unworn(place, _UNWORN_S, rate_hz, channels, rng)
            readings = Monitor(rate_hz, channels, bundle, "maxim").push(samples)
            counts += [sum(getattr(reading, name) is not None for reading in readings) for name in _VITALS]
        yield {"band": place, "seconds": str(_UNWORN_S * _UNWORN_RUNS)} | dict(
            zip(_VITALS, map(str, counts), strict=True)
        )


def _row(title: str, seconds: list[np.ndarray], far_off: float) -> Row:
    """Each second has its error and its confidence, or NaN if it has no reference."""
    errors, chances = np.concatenate(seconds).T
    errors, chances = abs(errors[np.isfinite(errors)]), chances[np.isfinite(errors)]
    row = {"value": title}
    for limit in _LIMITS:
        shown = errors[chances > limit]
        row[f"{limit:.0%}"] = (
            f"{len(shown) / len(errors):.0%} / {np.sum(shown > far_off) / max(1, len(shown)):.1%}"
        )
    return row
