"""Heart rate: the network's running belief, and the rules for showing it."""

import math
from typing import NamedTuple

import numpy as np

from edge_ppg.dsp.front_end import FrontEnd
from edge_ppg.dsp.rate_belief import belief_features, most_likely_rate, no_belief
from edge_ppg.dsp.rate_features import FEATURE_COUNT, RateFeatures
from edge_ppg.runtime.int8_model import Int8Model


class RateEstimate(NamedTuple):
    """What the network believes this second."""

    bpm: float
    confidence: float
    """The probability that the rate is within 5 bpm of that."""
    pulse_probability: float
    movement_g: float


class RateTracker:
    """Runs the network once a second, on the newest window and its own last belief."""

    def __init__(self, front_end: FrontEnd, model: Int8Model) -> None:
        self._features = RateFeatures(front_end)
        self._model = model
        self._evidence = np.zeros(model.input_shapes["evidence"], np.float32)
        self._evidence[0, :, FEATURE_COUNT:] = no_belief()

    def update(self) -> RateEstimate:
        """Take in the front end's newest second."""
        self._evidence[0, :, :FEATURE_COUNT] = self._features()
        outputs = self._model(evidence=self._evidence)
        rate_logits = outputs["rate_logits"][0]
        pulse_probability = 0.5 + 0.5 * math.tanh(outputs["pulse_logit"].item() / 2)
        self._evidence[0, :, FEATURE_COUNT:] = belief_features(rate_logits, pulse_probability)
        return RateEstimate(*most_likely_rate(rate_logits), pulse_probability, self._features.movement_now_g)
