"""Exports the heart-rate network. Calibration and the check both use simulation, so no data is needed."""

from pathlib import Path
from typing import Any

import numpy as np

from edge_ppg.pipeline.design import Design
from edge_ppg.pipeline.rate_belief import BIN_BPM, CANDIDATES_BPM
from edge_ppg.runtime.int8_model import Int8Model
from edge_ppg.training.heart_rate.episodes import stacked_episodes
from edge_ppg.training.heart_rate.network import build_network
from edge_ppg.training.heart_rate.playback import Outputs, play_through, track
from edge_ppg.training.weights import load_weights
from export.description import describe
from export.gates import SIMULATION_SEED, Tolerance, check_model
from export.quantize import Convert, quantize

_CALIBRATION_EPISODES = range(40)
_CHECK_EPISODES = range(40, 80)
_CALIBRATION_STEP_S = 7
_TOLERANCE = Tolerance(1.0, "bpm", least_share=0.97)
_SURE = 0.8
_UNITS = {
    "evidence": f"unitless features per candidate rate, from {CANDIDATES_BPM[0]} bpm in steps of {BIN_BPM}",
    "rate_logits": f"a logit per whole bpm, from {CANDIDATES_BPM[0]}",
    "pulse_logit": "the logit of there being a pulse",
}


def export_heart_rate(
    weights_folder: Path, convert: Convert = quantize
) -> tuple[bytes, dict[str, Any], dict[str, Any]]:
    """Return the checked int8 model, its description for the manifest, and the filters that it needs."""
    network, single = build_network(), build_network(batch_size=1)
    saved = load_weights(weights_folder, "heart_rate", network)
    single.set_weights(network.get_weights())
    design = Design(saved["filters"])

    def in_float(evidence: np.ndarray) -> Outputs:
        return network.predict_on_batch({"evidence": evidence})

    played = play_through(stacked_episodes(SIMULATION_SEED, _CALIBRATION_EPISODES, design), in_float)
    examples = np.concatenate([evidence for evidence, *_ in played][::_CALIBRATION_STEP_S])
    flatbuffer = convert(single, [{"evidence": example[None]} for example in examples])
    check_model("heart_rate", flatbuffer)
    model = Int8Model(flatbuffer)

    def in_int8(evidence: np.ndarray) -> Outputs:
        results = [model(evidence=example[None]) for example in evidence]
        return {name: np.concatenate([result[name] for result in results]) for name in results[0]}

    episodes = stacked_episodes(SIMULATION_SEED, _CHECK_EPISODES, design)
    float_bpm, confidence, _ = track(episodes, in_float)
    int8_bpm = track(episodes, in_int8).rate_bpm
    compared = confidence >= min(_SURE, np.median(confidence))
    error = _TOLERANCE.check("heart_rate", (float_bpm - int8_bpm)[compared])
    description = describe(
        flatbuffer,
        units=_UNITS,
        runs_hz=1,
        parameters=network.count_params(),
        error=error,
        training=saved["training"],
    )
    return flatbuffer, description, saved["filters"]
