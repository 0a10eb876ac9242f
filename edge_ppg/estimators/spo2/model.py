"""The two int8 networks on one window: mask, reconstruct, merge, predict."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge_ppg.dsp.block_filter import block_matrix
from edge_ppg.dsp.oximetry import patches
from edge_ppg.dsp.oximetry.frame import CONTEXT_WIDTH, Frame, context
from edge_ppg.dsp.oximetry.masks import as_mask, spoiled_seconds
from edge_ppg.dsp.oximetry.window import BAND_FILTER, RED_IR, WINDOW_S
from edge_ppg.dsp.resampler import GRID_RATE_HZ
from edge_ppg.errors import BundleError
from edge_ppg.estimators.heart_rate import RateEstimate
from edge_ppg.runtime.bundle import Bundle

PREDICTOR = "spo2_predictor"
RECONSTRUCTOR = "spo2_reconstructor"


class RatioEstimate(NamedTuple):
    """What the predictor makes of a window."""

    ratio: float
    expected_error_pct: float


class RatioModel:
    """The reconstructor runs only on a window with spoiled seconds."""

    def __init__(self, bundle: Bundle) -> None:
        self._predictor, self._reconstructor = bundle.model(PREDICTOR), bundle.model(RECONSTRUCTOR)
        for model, width in (
            (self._predictor, patches.predictor_width(len(RED_IR), CONTEXT_WIDTH)),
            (self._reconstructor, patches.reconstructor_width(len(RED_IR))),
        ):
            if model.input_shapes != {"tokens": (1, WINDOW_S, width)}:
                raise BundleError(f"one of the bundle's SpO2 models takes other inputs: {model.input_shapes}")
        if BAND_FILTER not in bundle.filters:
            raise BundleError(f"the bundle has SpO2 models but no {BAND_FILTER} filter: export it again")
        self.band = block_matrix(np.array(bundle.filters[BAND_FILTER]), GRID_RATE_HZ)
        """The filter that the networks were trained behind."""

    def __call__(self, frame: Frame, quality: Sequence[float], rate: RateEstimate) -> RatioEstimate:
        """`quality` has a score for each second of the window."""
        basis, spread = patches.pulse_basis(patches.rate_step(rate.bpm)), frame.spreads.item()
        waves = frame.waves
        if spoiled := spoiled_seconds(quality, frame.loudness.tolist(), spread):
            waves = self.reconstruct(waves, basis, as_mask(spoiled))
        told = np.array(context(frame, rate.bpm, rate.confidence, rate.is_moving), np.float32)
        outputs = self._predictor(tokens=patches.predictor_tokens(waves, basis, told)[None])
        ratio = frame.ratios.item() + spread * outputs["correction"].item()
        return RatioEstimate(ratio, math.exp(outputs["log_error"].item()))

    def reconstruct(self, waves: np.ndarray, basis: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """The waves with their masked seconds rebuilt."""
        tokens, guess = patches.reconstructor_tokens(waves, basis, mask)
        rebuilt = patches.reconstruction(self._reconstructor(tokens=tokens[None])["patches"][0], guess)
        return patches.merge(waves, rebuilt, mask)
