"""Exports the two SpO2 networks. Calibration and the check use simulation, so no data is needed."""

from collections.abc import Mapping
from pathlib import Path

import keras
import numpy as np

from edge_ppg.pipeline.oximetry.frame import CONTEXT_WIDTH
from edge_ppg.pipeline.oximetry.window import PATCH_LENGTH, RED_IR
from edge_ppg.pipeline.wiring import PREDICTOR, RECONSTRUCTOR
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.training.spo2.inference import Network, Networks, estimate_pct
from edge_ppg.training.spo2.material import simulated_material
from edge_ppg.training.spo2.networks import build_predictor, build_reconstructor
from edge_ppg.training.spo2.pairs import training_pairs
from edge_ppg.training.spo2.windows import WindowCutter, Windows
from edge_ppg.training.weights import load_weights
from export.description import describe
from export.gates import SIMULATION_SEED, Tolerance, check_model
from export.quantize import Convert, quantize

_WAVES = 40
_CALIBRATION_PAIRS = range(120)
_CHECK_PAIRS = range(120, 200)
_CALIBRATION_WINDOWS = 400
_TOLERANCE = Tolerance(1.0, "SpO2 points", largest_mean=0.2)
_UNITS = {
    "tokens": "unitless, a row for each second of the window",
    "correction": "to the window's median red/IR ratio, in spreads of that ratio",
    "log_error": "the natural logarithm of the expected error in SpO2 points",
    "patches": f"to add to the harmonic guess: each second's scaled red, then IR, at {PATCH_LENGTH} Hz",
}


def with_spo2(bundle: Bundle, weights_folder: Path, convert_one: Convert = quantize) -> Bundle:
    """Add both checked int8 models to a bundle, whose heart-rate model they lean on."""
    networks = {
        PREDICTOR: build_predictor(len(RED_IR), CONTEXT_WIDTH),
        RECONSTRUCTOR: build_reconstructor(len(RED_IR)),
    }
    saved = {name: load_weights(weights_folder, name, network) for name, network in networks.items()}
    filters = saved[PREDICTOR]["filters"]
    cut, material = WindowCutter(bundle, sections=filters), simulated_material(SIMULATION_SEED, _WAVES)
    flatbuffers = convert(
        networks[PREDICTOR],
        networks[RECONSTRUCTOR],
        cut(training_pairs(material, SIMULATION_SEED, _CALIBRATION_PAIRS)),
        convert_one,
    )

    for name, flatbuffer in zip(networks, flatbuffers, strict=True):
        check_model(name, flatbuffer)

    windows = cut(training_pairs(material, SIMULATION_SEED, _CHECK_PAIRS))
    in_float, in_int8 = Networks.in_float(*networks.values()), Networks.in_int8(*flatbuffers)
    error = _TOLERANCE.check("SpO2", estimate_pct(in_int8, windows) - estimate_pct(in_float, windows))
    descriptions = {
        name: describe(
            flatbuffer,
            units=_UNITS,
            runs_hz=1,
            parameters=network.count_params(),
            error=error,
            training=saved[name]["training"],
        )
        for (name, network), flatbuffer in zip(networks.items(), flatbuffers, strict=True)
    }
    return bundle.with_networks(dict(zip(networks, flatbuffers, strict=True)), descriptions)


def convert(
    predictor: keras.Model, reconstructor: keras.Model, windows: Windows, convert_one: Convert = quantize
) -> tuple[bytes, bytes]:
    """Quantize each network on the tokens that it is given while the pair works through some of `windows`."""
    seen: tuple[list[np.ndarray], ...] = [], []

    def watched(index: int) -> Network:
        def run(tokens: np.ndarray) -> Mapping[str, np.ndarray]:
            seen[index].extend(tokens)
            return in_float[index](tokens)

        return run

    in_float = Networks.in_float(predictor, reconstructor)
    step = max(1, len(windows.waves) // _CALIBRATION_WINDOWS)
    estimate_pct(Networks(watched(0), watched(1)), windows.rows(slice(None, None, step)))
    first, second = (
        convert_one(one_at_a_time(network), [{"tokens": example[None]} for example in examples])
        for network, examples in zip((predictor, reconstructor), seen, strict=True)
    )
    return first, second


def one_at_a_time(network: keras.Model) -> keras.Model:
    """The same network with a fixed batch of one, so that every shape in the file is static."""
    tokens = keras.Input(network.inputs[0].shape[1:], batch_size=1, name="tokens")
    return keras.Model({"tokens": tokens}, network({"tokens": tokens}))
