"""Exports the three SpO2 networks. Calibration and the check use simulation, so no data is needed."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import keras
import numpy as np

from edge_ppg.calibration.curve import MAXIM
from edge_ppg.pipeline.oximetry.frame import CONTEXT_WIDTH
from edge_ppg.pipeline.oximetry.window import PATCH_LENGTH, RED_IR
from edge_ppg.pipeline.wiring import PREDICTOR, RATIO_JUDGE, RECONSTRUCTOR
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.runtime.int8_model import Int8Model
from edge_ppg.training.spo2.inference import (
    ADAPTIVE,
    Network,
    Networks,
    estimate_pct,
    mask_s_of,
    wave_steps_of,
)
from edge_ppg.training.spo2.judge import Examples, in_float, judged_seconds
from edge_ppg.training.spo2.material import simulated_material
from edge_ppg.training.spo2.networks import build_judge, build_predictor, build_reconstructor
from edge_ppg.training.spo2.pairs import training_pairs
from edge_ppg.training.spo2.windows import WindowCutter, Windows
from edge_ppg.training.weights import DEFAULT_WEIGHTS, load_recipe, load_weights
from export.description import describe
from export.gates import SIMULATION_SEED, Tolerance, check_model
from export.quantize import Convert, quantize

_WAVES = 40
_CALIBRATION_PAIRS = range(120)
_CHECK_PAIRS = range(120, 200)
_CALIBRATION_WINDOWS = 400
_TOLERANCE = Tolerance(1.0, "SpO2 points", largest_mean=0.2)
_UNITS = {
    "tokens": "unitless, a row for each step through the window",
    "candidates": "unitless, a row for each candidate ratio",
    "facts": "unitless, about the whole window and the pulse",
    "ratio_logits": "for each candidate ratio",
    "size_logit": "that artefact has not inflated the wave",
    "correction": "to the window's median red/IR ratio, in spreads of that ratio",
    "log_error": "the natural logarithm of the expected error in SpO2 points",
    "patches": f"to add to the harmonic guess: each second's scaled red, then IR, at {PATCH_LENGTH} Hz",
}


def with_spo2(bundle: Bundle, weights_folder: Path, convert_one: Convert = quantize) -> Bundle:
    """Add the checked int8 models to a bundle, whose heart-rate model they lean on.

    A folder with no judge gets the shipped one.
    """
    method = load_recipe(weights_folder, PREDICTOR)["training"].get("method", [])
    networks = {
        PREDICTOR: build_predictor(len(RED_IR), CONTEXT_WIDTH, wave_steps_of(method)),
        RECONSTRUCTOR: build_reconstructor(len(RED_IR)),
        RATIO_JUDGE: build_judge(),
    }
    folders = dict.fromkeys(networks, weights_folder)
    if not (weights_folder / f"{RATIO_JUDGE}.npz").exists():
        folders[RATIO_JUDGE] = DEFAULT_WEIGHTS
    saved = {name: load_weights(folders[name], name, network) for name, network in networks.items()}
    predictor, reconstructor, judge = networks.values()
    cut, mask_s = WindowCutter(bundle, sections=saved[PREDICTOR]["filters"]), mask_s_of(method)
    material = simulated_material(SIMULATION_SEED, _WAVES)
    calibrating, checking = (
        list(training_pairs(material, SIMULATION_SEED, each)) for each in (_CALIBRATION_PAIRS, _CHECK_PAIRS)
    )
    pair = convert(predictor, reconstructor, cut(each.recording for each in calibrating), convert_one, mask_s)
    flatbuffers = dict(zip(networks, pair, strict=False))
    for name, flatbuffer in flatbuffers.items():
        check_model(name, flatbuffer)
    windows, in_int8 = cut(each.recording for each in checking), Networks.in_int8(*pair)
    ours, exact = (
        estimate_pct(each, windows, mask_s) for each in (in_int8, Networks.in_float(predictor, reconstructor))
    )
    errors = dict.fromkeys(flatbuffers, _TOLERANCE.check("SpO2", ours - exact))

    examples = (judged_seconds(each, bundle, in_int8, mask_s) for each in (calibrating, checking))
    flatbuffers[RATIO_JUDGE], errors[RATIO_JUDGE] = _converted_judge(judge, convert_one, *examples)
    descriptions = {
        name: describe(
            flatbuffers[name],
            units=_UNITS,
            runs_hz=1,
            parameters=network.count_params(),
            error=errors[name],
            training=saved[name]["training"],
        )
        for name, network in networks.items()
    }
    return bundle.with_networks(flatbuffers, descriptions)


def _converted_judge(
    judge: keras.Model, convert_one: Convert, calibrating: Examples, checking: Examples
) -> tuple[bytes, dict[str, Any]]:
    """It is checked on the value that it gives, weighted by how sure the float one is of its own."""

    def inputs(examples: Examples) -> list[dict[str, np.ndarray]]:
        rows = zip(examples.candidates.astype(np.float32), examples.facts, strict=True)
        return [{"candidates": candidates[None], "facts": facts[None]} for candidates, facts in rows]

    single = build_judge(batch_size=1)
    single.set_weights(judge.get_weights())
    flatbuffer = convert_one(single, inputs(calibrating))
    check_model(RATIO_JUDGE, flatbuffer)
    model = Int8Model(flatbuffer)
    results = [model(**example) for example in inputs(checking)]
    ours = checking.verdicts({name: np.concatenate([each[name] for each in results]) for name in results[0]})
    exact = checking.verdicts(in_float(judge, checking))
    differences_pct = MAXIM.slope(1) * (ours.correction - exact.correction) * exact.chance
    return flatbuffer, _TOLERANCE.check("SpO2 judge", differences_pct)


def convert(
    predictor: keras.Model,
    reconstructor: keras.Model,
    windows: Windows,
    convert_one: Convert = quantize,
    mask_s: int | None = ADAPTIVE,
) -> tuple[bytes, bytes]:
    """Quantize each network on the tokens that it is given while the pair works through some of `windows`."""
    seen: tuple[list[np.ndarray], ...] = [], []

    def watched(index: int) -> Network:
        def run(tokens: np.ndarray) -> Mapping[str, np.ndarray]:
            seen[index].extend(tokens)
            return (exact.predictor, exact.reconstructor)[index](tokens)

        return run

    exact = Networks.in_float(predictor, reconstructor)
    step = max(1, len(windows.waves) // _CALIBRATION_WINDOWS)
    estimate_pct(Networks(watched(0), watched(1), exact.steps), windows.rows(slice(None, None, step)), mask_s)
    first, second = (
        convert_one(one_at_a_time(network), [{"tokens": example[None]} for example in examples])
        for network, examples in zip((predictor, reconstructor), seen, strict=True)
    )
    return first, second


def one_at_a_time(network: keras.Model) -> keras.Model:
    """The same network with a fixed batch of one, so that every shape in the file is static."""
    tokens = keras.Input(network.inputs[0].shape[1:], batch_size=1, name="tokens")
    return keras.Model({"tokens": tokens}, network({"tokens": tokens}))
