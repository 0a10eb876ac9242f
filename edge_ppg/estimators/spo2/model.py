"""The two int8 networks on one window: mask, reconstruct, merge, predict."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge_ppg.dsp.block_filter import block_matrix
from edge_ppg.dsp.oximetry import patches
from edge_ppg.dsp.oximetry.frame import CONTEXT_WIDTH, Frame, context
from edge_ppg.dsp.oximetry.masks import as_mask, spoiled_seconds
from edge_ppg.dsp.oximetry.window import BAND_FILTER, HIGH_QUALITY, RED_IR, SPO2_WINDOW_S
from edge_ppg.dsp.resampler import GRID_RATE_HZ
from edge_ppg.errors import BundleError
from edge_ppg.estimators.heart_rate import RateEstimate
from edge_ppg.runtime.bundle import Bundle

PREDICTOR = "spo2_predictor"
RECONSTRUCTOR = "spo2_reconstructor"

_STANDS_S = 2
_SLIGHT_CORRECTION = 0.015  # half a point on Maxim's curve
_SLIGHT_ERROR_PCT = 0.5
_SPREAD_GROWTH = 1.3


class Prediction(NamedTuple):
    """What the predictor makes of a window."""

    correction: float
    """To add to the frame's median ratio."""
    expected_error_pct: float


class RatioModel:
    """It holds no state, so it outlasts a reset."""

    def __init__(self, bundle: Bundle) -> None:
        self._predictor, self._reconstructor = bundle.model(PREDICTOR), bundle.model(RECONSTRUCTOR)
        for model, width in (
            (self._predictor, patches.predictor_width(len(RED_IR), CONTEXT_WIDTH)),
            (self._reconstructor, patches.reconstructor_width(len(RED_IR))),
        ):
            if model.input_shapes != {"tokens": (1, SPO2_WINDOW_S, width)}:
                raise BundleError(f"one of the bundle's SpO2 models takes other inputs: {model.input_shapes}")
        if BAND_FILTER not in bundle.filters:
            raise BundleError(f"the bundle has SpO2 models but no {BAND_FILTER} filter: export it again")
        self.band = block_matrix(np.array(bundle.filters[BAND_FILTER]), GRID_RATE_HZ)
        """The filter that the networks were trained behind."""

    def __call__(self, frame: Frame, spoiled: range, rate: RateEstimate) -> Prediction:
        """The `spoiled` seconds are rebuilt first."""
        basis = patches.pulse_basis(patches.rate_step(rate.bpm))
        waves = self.reconstruct(frame.waves, basis, as_mask(spoiled)) if spoiled else frame.waves
        told = np.array(context(frame, rate.bpm, rate.confidence, rate.is_moving), np.float32)
        outputs = self._predictor(tokens=patches.predictor_tokens(waves, basis, told)[None])
        correction = frame.spreads.item() * outputs["correction"].item()
        return Prediction(correction, math.exp(outputs["log_error"].item()))

    def reconstruct(self, waves: np.ndarray, basis: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """The waves with their masked seconds rebuilt."""
        tokens, guess = patches.reconstructor_tokens(waves, basis, mask)
        rebuilt = patches.reconstruction(self._reconstructor(tokens=tokens[None])["patches"][0], guess)
        return patches.merge(waves, rebuilt, mask)


class SparingPredictor:
    """While the signal stays clean and the predictor has next to nothing to correct, asks it less often.

    The median ratio that it corrects is new every second, and any sign of change brings the predictor back.
    """

    def __init__(self, model: RatioModel) -> None:
        self._model = model
        self._last = Prediction(0.0, math.inf)
        self._stands_until_s = 0
        self._largest_spread = 0.0
        self.rebuilt = (0, range(0))
        """When the model was last asked, and the seconds of that window which it rebuilt."""

    def __call__(self, time_s: int, frame: Frame, quality: Sequence[float], rate: RateEstimate) -> Prediction:
        """`quality` has a score for each second of the window."""
        spread = frame.spreads.item()
        spoiled = spoiled_seconds(quality, frame.loudness.tolist(), spread)
        is_clean = not spoiled and not rate.is_moving and quality[-1] >= HIGH_QUALITY
        if not (is_clean and time_s <= self._stands_until_s and spread < self._largest_spread):
            self._last = last = self._model(frame, spoiled, rate)
            self.rebuilt = (time_s, spoiled)
            is_slight = (
                abs(last.correction) < _SLIGHT_CORRECTION and last.expected_error_pct < _SLIGHT_ERROR_PCT
            )
            self._stands_until_s = time_s + _STANDS_S * (is_clean and is_slight)
            self._largest_spread = _SPREAD_GROWTH * spread
        return self._last
