"""Exports the breathing network. Calibration and the check both use simulation, so no data is needed."""

from pathlib import Path
from typing import Any

import numpy as np

from edge_ppg.dsp.front_end import Filters
from edge_ppg.runtime.int8_model import Int8Model
from edge_ppg.training.breathing.examples import simulated_windows
from edge_ppg.training.breathing.network import build_network
from edge_ppg.training.breathing.recipe import evidence_of, rates_per_min
from edge_ppg.training.weights import load_weights
from export.description import describe
from export.quantize import ExportError, quantize, require_int8

_SEED = 2**31  # apart from any seed that a person would train with
_CALIBRATION_EPISODES = range(40)
_CHECK_EPISODES = range(40, 70)
_AGREEMENT_PER_MIN = 0.5
_LEAST_AGREEMENT = 0.95


def export_breathing(weights_folder: Path) -> tuple[bytes, dict[str, Any], dict[str, Any]]:
    """Return the checked int8 model, its description for the manifest, and the filters that it needs."""
    network, single = build_network(), build_network(batch_size=1)
    saved = load_weights(weights_folder, "breathing", network)
    single.set_weights(network.get_weights())
    filters = Filters.from_sections(saved["filters"])
    calibration = evidence_of(simulated_windows(_SEED, _CALIBRATION_EPISODES, filters))
    flatbuffer = quantize(single, [{"evidence": example[None]} for example in calibration])
    ops = require_int8(flatbuffer)
    model = Int8Model(flatbuffer)

    check = evidence_of(simulated_windows(_SEED, _CHECK_EPISODES, filters))
    in_float, confidence = rates_per_min(network({"evidence": check})["rate_logits"].numpy())
    in_int8, _ = rates_per_min(
        np.concatenate([model(evidence=example[None])["rate_logits"] for example in check])
    )
    is_compared = confidence >= np.median(confidence)
    agreement = float(np.mean(np.abs(in_float - in_int8)[is_compared] <= _AGREEMENT_PER_MIN))
    if agreement < _LEAST_AGREEMENT:
        raise ExportError(
            f"the int8 breathing rate is within {_AGREEMENT_PER_MIN:g} a minute of the float one in "
            f"{agreement:.1%} of windows, and {_LEAST_AGREEMENT:.0%} is required; train for longer"
        )
    return flatbuffer, describe(model, ops, network, agreement, saved["training"]), saved["filters"]
