"""Traces the pipeline's stages into the float graphs that a bundle holds."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from edge_ppg.pipeline.arrays import Array, Memory
from edge_ppg.pipeline.beat_features import FRAMES_PER_S, LOOK_AHEADS, VERDICT_WIDTH
from edge_ppg.pipeline.beat_shapes import DESCRIPTORS
from edge_ppg.pipeline.design import Design
from edge_ppg.pipeline.encoder_input import EMBEDDING_WIDTH, HORIZONS
from edge_ppg.pipeline.grid import GRID_RATE_HZ, Grid
from edge_ppg.pipeline.outputs.breath_features import CANDIDATES_PER_MIN
from edge_ppg.pipeline.oximetry.candidates import RATIOS
from edge_ppg.pipeline.oximetry.window import PATCH_LENGTH, RED_IR, SPO2_WINDOW_S
from edge_ppg.pipeline.rate_belief import RATES_BPM
from edge_ppg.pipeline.stages import STAGES, run_stage
from edge_ppg.pipeline.wiring import all_steps
from edge_ppg.runtime.bundle import Bundle
from export.tracing.program import Program, trace
from export.tracing.to_tflite import to_tflite

# What the networks and the host give, by the names under which stages read it.
_GIVEN = {
    "verdicts": (1, FRAMES_PER_S, LOOK_AHEADS * VERDICT_WIDTH + 2),
    "rate_logits": (1, len(RATES_BPM)),
    "pulse_logit": (1, 1),
    "rebuilt": (1, SPO2_WINDOW_S, len(RED_IR) * PATCH_LENGTH),
    "correction": (1, 1),
    "log_error": (1, 1),
    "ratio_logits": (1, len(RATIOS)),
    "size_logit": (1, 1),
    "breath_logits": (1, len(CANDIDATES_PER_MIN)),
    "residuals": (1, 1, HORIZONS * len(DESCRIPTORS)),
    "embedding": (1, 1, EMBEDDING_WIDTH),
    "logit": (1, 1),
    "distance": (1, 1),
    "calibration": (5,),
}


def trace_stages(design: Design) -> tuple[dict[str, Program], dict[str, Any]]:
    """Each stage's program, and `Bundle.layouts`."""
    known: dict[str, Array] = {name: np.zeros(shape) for name, shape in _GIVEN.items()}
    known |= Grid(GRID_RATE_HZ, ["ppg"])(Memory(), np.zeros((GRID_RATE_HZ, 1)), (GRID_RATE_HZ, 0))

    def run(name: str, memory: Memory, read: Callable[[str, Array], Array]) -> dict[str, Array]:
        return run_stage(
            STAGES[name], memory, design, lambda end, default: read(end, known.get(end, default))
        )

    programs = {}
    for name in STAGES:
        programs[name], results = trace(partial(run, name))
        known |= results
    layouts = {
        name: [(part, array.shape) for part, array in zip(type(packed).__annotations__, packed, strict=True)]
        for name, packed in known.items()
        if isinstance(packed, tuple)
    }
    return programs, layouts


def trace_grid(rate_hz: float, channels: Sequence[str]) -> Program:
    """The first stage, for one sensor."""
    grid = Grid(rate_hz, channels)
    samples, timing = np.zeros((grid.length, len(channels))), np.zeros(2)
    return trace(lambda memory, read: grid(memory, read("samples", samples), read("timing", timing)))[0]


def processing(design: Design) -> Bundle:
    """A bundle of the stages, which has no networks yet."""
    programs, layouts = trace_stages(design)
    stages = {name: to_tflite(program, {}) for name, program in programs.items()}
    filters = {name: np.array(sections).tolist() for name, sections in design.filters.items()}
    return Bundle(filters, {}, {}, stages=stages, layouts=layouts, judge=design.judge, steps=all_steps())
