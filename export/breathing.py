"""Exports the breathing network. Calibration and the check both use simulation, so no data is needed."""

from pathlib import Path
from typing import Any

import numpy as np

from edge_ppg.pipeline.outputs.breath_features import BREATH_STEP_S, CANDIDATES_PER_MIN
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.runtime.int8_model import Int8Model
from edge_ppg.training.breathing.examples import simulated_windows
from edge_ppg.training.breathing.network import build_network
from edge_ppg.training.breathing.recipe import evidence_of, rates_per_min
from edge_ppg.training.weights import load_weights
from export.description import describe
from export.gates import SIMULATION_SEED, Tolerance, check_model
from export.quantize import Convert, quantize, with_listed_inputs

_CALIBRATION_EPISODES = range(40)
_CHECK_EPISODES = range(40, 70)
_TOLERANCE = Tolerance(0.5, "breaths/min", least_share=0.95)
_UNITS = {
    "evidence": f"unitless features per whole breath a minute, from {CANDIDATES_PER_MIN[0]:g}",
    "breath_details": "more of the same",
    "rate_logits": f"a logit per whole breath a minute, from {CANDIDATES_PER_MIN[0]:g}",
}


def export_breathing(
    weights_folder: Path, convert: Convert = quantize
) -> tuple[bytes, dict[str, Any], dict[str, Any]]:
    """Return the checked int8 model, its description for the manifest, and the filters that it needs."""
    network, single = build_network(), build_network(batch_size=1)
    saved = load_weights(weights_folder, "breathing", network)
    single.set_weights(network.get_weights())
    bundle = Bundle.load()
    calibration = simulated_windows(SIMULATION_SEED, _CALIBRATION_EPISODES, bundle)[::2]
    flatbuffer = convert(
        with_listed_inputs(single, "rate_logits"), [evidence_of(each) for each in calibration[:, None]]
    )
    check_model("breathing", flatbuffer)
    model = Int8Model(flatbuffer)

    check = simulated_windows(SIMULATION_SEED, _CHECK_EPISODES, bundle)
    in_float, confidence = rates_per_min(network(evidence_of(check))["rate_logits"].numpy())
    in_int8, _ = rates_per_min(
        np.concatenate([model(**evidence_of(each))["rate_logits"] for each in check[:, None]])
    )
    is_compared = confidence >= np.median(confidence)
    error = _TOLERANCE.check("breathing", (in_float - in_int8)[is_compared])
    description = describe(
        flatbuffer,
        units=_UNITS,
        runs_hz=1 / BREATH_STEP_S,
        parameters=network.count_params(),
        error=error,
        training=saved["training"],
    )
    return flatbuffer, description, saved["filters"]
