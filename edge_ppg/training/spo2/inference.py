"""The paper's test procedure on a batch of windows, for any form of the two networks."""

from collections.abc import Callable, Collection, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from edge_ppg.calibration.curve import MAXIM, Curve
from edge_ppg.pipeline.arrays import Array
from edge_ppg.pipeline.oximetry import patches
from edge_ppg.pipeline.oximetry.masks import PAPER_MASK_S, worst_seconds
from edge_ppg.pipeline.oximetry.window import SPO2_WINDOW_S
from edge_ppg.pipeline.wiring import WAVEFORM, WORST_MASK
from edge_ppg.runtime.int8_model import Int8Model
from edge_ppg.training.spo2.windows import Windows

if TYPE_CHECKING:
    import keras

Network = Callable[[Array], Mapping[str, Array]]
_CHUNK = 1024
ADAPTIVE = None
"""In place of a mask's length: the monitor's own choice."""


def wave_steps_of(method: Collection[str]) -> int | None:
    """Of a method's predictor, if it reads the waveform."""
    return patches.WAVE_STEPS if WAVEFORM in method else None


def mask_s_of(method: Collection[str]) -> int | None:
    """The length of a method's mask."""
    return PAPER_MASK_S if WORST_MASK in method else ADAPTIVE


class Networks(NamedTuple):
    """Each maps a batch of tokens to its outputs."""

    predictor: Network
    reconstructor: Network
    steps: int
    """The predictor's. With more than one a second, it reads the waveform."""

    @classmethod
    def in_float(cls, predictor: "keras.Model", reconstructor: "keras.Model") -> "Networks":
        """From Keras models, whose later changes they follow."""

        def on_arrays(network: "keras.Model") -> Network:
            return lambda tokens: network.predict_on_batch({"tokens": tokens})

        return cls(on_arrays(predictor), on_arrays(reconstructor), predictor.inputs[0].shape[1])

    @classmethod
    def in_int8(cls, predictor: bytes, reconstructor: bytes) -> "Networks":
        """From converted models, which take one window at a time."""

        def batched(model: Int8Model) -> Network:
            def run(tokens: np.ndarray) -> dict[str, np.ndarray]:
                results = [model(tokens=example[None]) for example in tokens]
                return {name: np.concatenate([result[name] for result in results]) for name in results[0]}

            return run

        model = Int8Model(predictor)
        return cls(batched(model), batched(Int8Model(reconstructor)), model.input_shapes["tokens"][1])


@cache
def _basis(step: int) -> np.ndarray:
    return patches.pulse_basis(step).astype(np.float32)


class Batch(NamedTuple):
    """What the networks need of some windows."""

    waves: Array
    ratios: Array
    spreads: Array
    context: Array
    basis: Array
    anchor: Array
    spo2_pct: Array

    @classmethod
    def of(cls, windows: Windows) -> "Batch":
        """Adds the basis for each window's heart rate."""
        basis = np.array([_basis(step) for step in windows.rate_step.tolist()])
        return cls(
            windows.waves,
            windows.ratios,
            windows.spreads,
            windows.context,
            basis,
            windows.anchor,
            windows.spo2_pct,
        )


def masks(windows: Windows, length_s: int | None) -> np.ndarray:
    """The worst `length_s` seconds of each window."""
    if length_s is ADAPTIVE:
        return windows.spoiled
    return worst_seconds(windows.quality, length_s)


def rebuild(networks: Networks, batch: Batch, mask: Array, xp: Any = np) -> Array:
    """The reconstructor's version of the whole window."""
    tokens, guess = patches.reconstructor_tokens(batch.waves, batch.basis, mask, xp)
    return patches.reconstruction(networks.reconstructor(tokens)["patches"], guess, xp)


def mended(networks: Networks, batch: Batch, mask: np.ndarray) -> np.ndarray:
    """The waves, with their masked seconds reconstructed."""
    return patches.merge(batch.waves, rebuild(networks, batch, mask), mask) if mask.any() else batch.waves


def ask_predictor(networks: Networks, batch: Batch, waves: Array, xp: Any = np) -> Mapping[str, Array]:
    """Its outputs as they are."""
    if networks.steps > SPO2_WINDOW_S:
        return networks.predictor(patches.wave_tokens(waves, batch.context, networks.steps, xp))
    return networks.predictor(patches.predictor_tokens(waves, batch.basis, batch.context, xp))


def predict(
    networks: Networks, batch: Batch, waves: Array, curve: Curve, xp: Any = np
) -> tuple[Array, Array]:
    """SpO2 on the scale of `curve`, and the log of its expected error."""
    outputs = ask_predictor(networks, batch, waves, xp)
    ratio = batch.anchor[:, 0] + batch.anchor[:, 1] * outputs["correction"][:, 0]
    return curve.spo2_pct(ratio), outputs["log_error"][:, 0]


def estimate_pct(
    networks: Networks, windows: Windows, length_s: int | None = ADAPTIVE, curve: Curve = MAXIM
) -> np.ndarray:
    """Mask, reconstruct, merge and predict, with nothing withheld."""
    results = []
    for start in range(0, len(windows.waves), _CHUNK):
        chunk = windows.rows(slice(start, start + _CHUNK))
        batch = Batch.of(chunk)
        results.append(predict(networks, batch, mended(networks, batch, masks(chunk, length_s)), curve)[0])
    return np.concatenate(results)
