"""Scores float networks inside the shipped pipeline, and says whether tuning helped."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from edge_ppg.calibration.pairing import Pair
from edge_ppg.pipeline.beat_features import FRAMES_PER_S
from edge_ppg.pipeline.front_end import RATE_WINDOW_S
from edge_ppg.pipeline.wiring import BEATS, HEART_RATE, STATE_PREFIX
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.runtime.host import Host
from edge_ppg.training.beats.network import build_network as build_beats
from edge_ppg.training.heart_rate.network import build_network as build_spectral

_UNKNOWN_BPM = 108.0  # the training mean, which stands in until a rate has been shown
_LEAST_GAIN = 0.05


class Score(NamedTuple):
    """Of one person. A withheld second counts with the last rate shown."""

    error_bpm: float
    shown: float


@dataclass(frozen=True)
class Outcome:
    """By person."""

    before: Mapping[str, Score]
    after: Mapping[str, Score]

    def means(self) -> dict[str, float]:
        before, after = (np.mean([s.error_bpm for s in each.values()]) for each in (self.before, self.after))
        return {"error_before_bpm": round(float(before), 3), "error_after_bpm": round(float(after), 3)}

    @property
    def has_helped(self) -> bool:
        """Whether the mean error fell by a twentieth, and most people's fell."""
        before, after = self.means().values()
        gains = [self.after[person].error_bpm < score.error_bpm for person, score in self.before.items()]
        return after < (1 - _LEAST_GAIN) * before and sum(gains) > len(gains) / 2

    @property
    def verdict(self) -> str:
        change = "the mean error went from {:.2f} to {:.2f} bpm".format(*self.means().values())
        if self.has_helped:
            return f"Tuning helped: {change}."
        return (
            f"Tuning did not help enough people: {change}. Keep the shipped models; no weights were written."
        )

    def rows(self) -> list[dict[str, str]]:
        return [
            {
                "person": person,
                "error before, bpm": f"{before.error_bpm:.2f}",
                "after": f"{self.after[person].error_bpm:.2f}",
                "shown before": f"{before.shown:.0%}",
                "shown after": f"{self.after[person].shown:.0%}",
            }
            for person, before in self.before.items()
        ]


class _FloatModel:
    """A Keras network in the place of an `Int8Model`."""

    def __init__(self, network: keras.Model) -> None:
        self.network, self._call = network, tf.function(network, jit_compile=True)
        self._memory: dict[str, Any] = {}
        inputs, outputs = network.input, network.output
        self._states = [name for name in inputs if STATE_PREFIX + name in outputs]
        self.input_shapes = {name: end.shape for name, end in inputs.items() if name not in self._states}
        self.output_shapes = {n: end.shape for n, end in outputs.items() if not n.startswith(STATE_PREFIX)}

    def run(self, inputs: Mapping[str, np.ndarray], outputs: Collection[str]) -> dict[str, np.ndarray]:
        results = self._call(
            {n: inputs[n].reshape(shape) for n, shape in self.input_shapes.items()} | self._memory
        )
        self._memory = {name: results[STATE_PREFIX + name] for name in self._states}
        return {name: results[name].numpy() for name in outputs}

    def forget(self) -> None:
        self._memory = {name: tf.zeros(self.network.input[name].shape) for name in self._states}


class FloatPulse(Bundle):
    """The shipped bundle, with float networks in its pulse stage."""

    def __init__(self) -> None:
        shipped = Bundle.load()
        super().__init__(*(getattr(shipped, field.name) for field in fields(shipped)))
        self._models = {
            BEATS: _FloatModel(build_beats(FRAMES_PER_S, 1)),
            HEART_RATE: _FloatModel(build_spectral(1)),
        }

    def model(self, name: str) -> Any:
        return self._models[name]

    def scores(self, networks: Mapping[str, keras.Model], pairs: Sequence[Pair]) -> dict[str, Score]:
        """By person, with these networks' weights."""
        for name, network in networks.items():
            self._models[name].network.set_weights(network.get_weights())
        seconds: dict[str, list[tuple[float, bool]]] = {}
        for pair in pairs:
            host = Host(self, pair.session.rate_hz, pair.session.channels, ["pulse"])
            last_bpm, rows = _UNKNOWN_BPM, seconds.setdefault(pair.session.person, [])
            for time_s, true_bpm in zip(host.push(pair.session.samples), pair.reference_bpm, strict=False):
                reason, bpm = host["heart_rate_bpm"]
                last_bpm = last_bpm if reason else bpm
                if time_s >= RATE_WINDOW_S and np.isfinite(true_bpm):
                    rows.append((abs(last_bpm - true_bpm), not reason))
        return {person: Score(*np.mean(rows, axis=0).tolist()) for person, rows in seconds.items()}
