"""The models that an app runs each second, in order. An output feeds any later input of the same name."""

import math
from typing import Any, NamedTuple

import numpy as np
from edge_ppg.dsp.block_filter import block_matrix
from edge_ppg.dsp.repair import Damage
from edge_ppg.estimators.biomarkers import HEAD_KEY
from edge_ppg.estimators.encoder import SHARED_ENCODER
from edge_ppg.estimators.hrv import HRV_WINDOW_S

from edge_ppg.pipeline.beat_history import FITTED_BEATS
from edge_ppg.pipeline.beat_shapes import DESCRIPTORS
from edge_ppg.pipeline.front_end import Filters
from edge_ppg.pipeline.grid import GRID_RATE_HZ
from edge_ppg.pipeline.oximetry.window import BAND_FILTER
from edge_ppg.pipeline.wiring import PREDICTOR, RECONSTRUCTOR
from edge_ppg.reading import Reason
from edge_ppg.runtime.bundle import Bundle
from export.mobile.stages import spo2
from export.mobile.stages.beat_history import BeatHistory, follow_beats
from export.mobile.stages.beats import BeatEstimator
from export.mobile.stages.biomarkers import score_biomarkers
from export.mobile.stages.breathing import breathing_rate
from export.mobile.stages.encoder import step_encoder
from export.mobile.stages.encoder_input import encoder_patch
from export.mobile.stages.forecast import decode_forecast, forecast_obstacle, pulse_obstacle
from export.mobile.stages.front_end import OPTICAL_COUNT, FrontEnd, Sensor
from export.mobile.stages.heart_rate import RateEstimate, track_rate
from export.mobile.stages.hrv import variability
from export.mobile.stages.oximetry import OximetryWindow
from export.mobile.stages.reasons import first_reason, is_without_signal, show
from export.mobile.stages.shown_rate import hindrance, judge_rate
from export.mobile.stages.upright_wave import upright_wave
from export.mobile.tracing import values as xp
from export.mobile.tracing.program import Program
from export.mobile.tracing.values import Value

_PULSE = "pulse"
_HISTORY = "history"
_HISTORY_SHAPES = (
    *((), (FITTED_BEATS,), (FITTED_BEATS, len(DESCRIPTORS)), (len(DESCRIPTORS),), (len(DESCRIPTORS),), ()),
    *((GRID_RATE_HZ,), ()),  # after a `BeatHistory`, the upright wave's second and its age
)


class Model(NamedTuple):
    """One file of the export."""

    program: Program
    networks: tuple[str, ...]
    """The bundle's int8 models that are inside it."""


def build_models(bundle: Bundle) -> dict[str, Model]:
    """Every model, by name."""
    filters = Filters.from_sections(bundle.filters)
    return {
        "heart_rate": Model(_heart_rate(bundle, filters), ("heart_rate",)),
        "encoder": Model(_encoder(bundle, filters), (*_encoders(bundle), *biomarker_heads(bundle))),
        "breathing": Model(_breathing(bundle), ("breathing",)),
        "spo2": Model(_spo2(bundle, filters), (PREDICTOR, RECONSTRUCTOR)),
    }


def biomarker_heads(bundle: Bundle) -> dict[str, Any]:
    """Each head's name and encoder, by its key in the bundle. They run inside the encoder model."""
    return {key: entry[HEAD_KEY] for key, entry in bundle.descriptions.items() if HEAD_KEY in entry}


def _encoders(bundle: Bundle) -> list[str]:
    return list(
        dict.fromkeys([SHARED_ENCODER, *(head["encoder"] for head in biomarker_heads(bundle).values())])
    )


def _heart_rate(bundle: Bundle, filters: Filters) -> Program:
    program = Program()
    front_end = FrontEnd(program, filters)
    beat_estimator = BeatEstimator(program, front_end)
    estimate = track_rate(
        program, front_end, bundle.flatbuffers["heart_rate"], beat_estimator.memory.likeness
    )
    beats = beat_estimator.update(estimate)
    bpm, reason = judge_rate(program, front_end, estimate, beats)
    show(program, "heart_rate_bpm", bpm, reason, "over the last 8 s")

    rmssd_ms, sdnn_ms, is_covered = variability(program, beats)
    is_early = program.time_s < HRV_WINDOW_S
    lack = first_reason(hindrance(front_end, estimate), (is_early, Reason.WARMING_UP), Reason.POOR_SIGNAL)
    variability_reason = first_reason(reason, (~is_covered, lack))
    show(program, "rmssd_ms", rmssd_ms, variability_reason, "over the last 60 s")
    show(program, "sdnn_ms", sdnn_ms, variability_reason, "over the last 60 s")

    beats_s = xp.where(beats.is_reported, beats.peak_s, math.nan)
    program.output("beats_s", beats_s, "new systolic peaks, from the end of this second; NaN in unused slots")
    quality = ~is_without_signal(reason) * beats.likeness * estimate.pulse_probability
    program.output("quality", quality, "from 0 to 1")
    program.output(_PULSE, xp.stack([*estimate, bpm, reason]), "for the other models, and not to be shown")
    return program.finish()


def _read_pulse(program: Program) -> tuple[RateEstimate, Value, Value]:
    """The network's estimate, the rate that is shown, and the reason if it is not."""
    pulse = program.input(_PULSE, (len(RateEstimate._fields) + 2,), "from heart_rate")
    estimate = RateEstimate(pulse[0], pulse[1], pulse[2], has_pulse=pulse[3] > 0, is_moving=pulse[4] > 0)
    return estimate, pulse[5], pulse[6]


def _encoder(bundle: Bundle, filters: Filters) -> Program:
    program = Program()
    front_end = FrontEnd(program, filters)
    wave = upright_wave(program, front_end)
    history = follow_beats(program, wave.peaks, wave.age_s.equals(1))
    patch = encoder_patch(program, front_end, wave, history)
    heads = biomarker_heads(bundle)
    steps = {
        name: step_encoder(program, bundle.flatbuffers[name], patch, wave.age_s) for name in _encoders(bundle)
    }
    outputs = steps[SHARED_ENCODER]

    is_gap = front_end.damaged_s(Damage.LONG_GAP, 2) > 0
    loss = first_reason((wave.is_lost & is_gap, Reason.GAP), (wave.is_lost, Reason.NO_PULSE))
    show(program, "embedding", outputs["embedding"].reshape(-1), loss, "for heads of your own")
    _, bpm, rate_reason = _read_pulse(program)
    reason = first_reason(rate_reason, forecast_obstacle(history, wave.age_s), pulse_obstacle(history, bpm))
    forecast = decode_forecast(outputs["forecast"], history)
    show(program, "forecast", forecast, reason, f"a row per coming beat: {', '.join(DESCRIPTORS)}")
    if heads:
        networks = [
            (bundle.flatbuffers[key], steps[head["encoder"]]["embedding"]) for key, head in heads.items()
        ]
        scores, reason = score_biomarkers(program, front_end, wave, networks, rate_reason)
        show(program, "biomarkers", scores, reason, "from 0 to 1, in the order of `biomarker_names`")
    parts = [part.reshape(-1) for part in (*history, wave.samples, wave.age_s)]
    program.output(_HISTORY, xp.concatenate(parts), "for the breathing model, and not to be shown")
    return program.finish()


def _breathing(bundle: Bundle) -> Program:
    program = Program()
    ends = np.cumsum([math.prod(shape) for shape in _HISTORY_SHAPES]).tolist()
    packed = program.input(_HISTORY, (ends[-1],), "from encoder")
    *parts, samples, age_s = (
        packed[end - math.prod(shape) : end].reshape(*shape)
        for end, shape in zip(ends, _HISTORY_SHAPES, strict=True)
    )
    history = BeatHistory(*parts)
    estimate, bpm, rate_reason = _read_pulse(program)
    obstacle = first_reason(
        (estimate.is_moving & ~is_without_signal(rate_reason), Reason.MOTION),
        rate_reason,
        pulse_obstacle(history, bpm),
    )
    per_min, reason = breathing_rate(
        program, bundle.flatbuffers["breathing"], samples, age_s, history, obstacle
    )
    show(program, "breaths_per_min", per_min, reason, "over the last 32 s")
    return program.finish()


def _spo2(bundle: Bundle, filters: Filters) -> Program:
    program = Program()
    sensor, (estimate, _, _) = Sensor(program, filters), _read_pulse(program)
    band = block_matrix(np.array(bundle.filters[BAND_FILTER]), GRID_RATE_HZ)
    window = OximetryWindow(program, sensor, band, estimate.bpm)
    has_axes = sensor.has_channel[OPTICAL_COUNT:].any()
    oximetry = spo2.measure(program, window, bundle.flatbuffers, estimate, has_axes)
    fit = program.input(
        "calibration", (5,), "quadratic, linear, constant, lowest and highest fitted ratio; zeros if unknown"
    )
    show(program, "spo2_pct", *spo2.calibrated(fit, oximetry), "over the last 10 s")
    show(program, "spo2_ratio", oximetry.ratio, oximetry.ratio_reason, "red over infrared")
    show(program, "perfusion_pct", oximetry.perfusion_pct, oximetry.perfusion_reason, "of infrared")
    return program.finish()
