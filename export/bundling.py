"""Assembles the exported models into a bundle."""

import tempfile
from pathlib import Path

import numpy as np

from edge_ppg.errors import InputError
from edge_ppg.estimators.spo2.model import PREDICTOR
from edge_ppg.runtime.bundle import MANIFEST_NAME, Bundle
from edge_ppg.training.weights import DEFAULT_WEIGHTS
from export.breathing import export_breathing
from export.encoder import export_encoder
from export.heart_rate import export_heart_rate
from export.quantize import ExportError
from export.spo2 import with_spo2

EXPORTERS = {"heart_rate": export_heart_rate, "encoder": export_encoder, "breathing": export_breathing}


def export_bundle(weights_folder: Path, out: Path) -> Bundle:
    """Write the bundle to `out`. Nothing is written unless every model passes its checks.

    A model that the folder does not hold is made from the shipped weights.
    """
    own = [name for name in (*EXPORTERS, PREDICTOR) if (weights_folder / f"{name}.npz").exists()]
    if not own:
        raise InputError(f"{weights_folder} holds no weights; `edge-ppg train` writes them")
    flatbuffers, descriptions, filters = {}, {}, {}
    for name, export in EXPORTERS.items():
        flatbuffers[name], descriptions[name], filters[name] = export(
            weights_folder if name in own else DEFAULT_WEIGHTS
        )
        # Another release of scipy may differ in the last digits.
        if not all(
            np.allclose(filters[name][key], sections) for key, sections in filters["heart_rate"].items()
        ):
            raise ExportError(f"the {name} and heart_rate models were trained behind different filters")
    bundle = Bundle(filters["heart_rate"], flatbuffers, descriptions)
    bundle = with_spo2(bundle, weights_folder if PREDICTOR in own else DEFAULT_WEIGHTS)
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out) as staging:
        bundle.save(Path(staging))
        for file in sorted(Path(staging).iterdir(), key=lambda path: path.name == MANIFEST_NAME):
            file.replace(out / file.name)
    return bundle
