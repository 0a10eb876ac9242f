"""Assembles the exported models into a bundle."""

import shlex
from pathlib import Path

import numpy as np

from edge_ppg.errors import InputError
from edge_ppg.pipeline.design import Design
from edge_ppg.pipeline.wiring import BEATS, PREDICTOR
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.training.biomarker.saved import BIOMARKERS
from edge_ppg.training.weights import DEFAULT_WEIGHTS, JUDGE, load_judge, load_recipe
from export.beats import export_beats
from export.biomarkers import with_biomarkers
from export.breathing import export_breathing
from export.encoder import export_encoder
from export.folder import write_folder
from export.gates import ExportError
from export.heart_rate import export_heart_rate
from export.quantize import Convert, quantize
from export.spo2 import with_spo2
from export.stages import processing
from export.summary import Exported, summarise_bundle

EXPORTERS = {
    BEATS: export_beats,
    "heart_rate": export_heart_rate,
    "encoder": export_encoder,
    "breathing": export_breathing,
}


def export(weights_folder: Path, out: Path) -> Exported:
    """The `pi` target. Nothing is written unless every model passes its checks."""
    bundle = build_bundle(weights_folder)
    models = summarise_bundle(bundle)
    write_folder(out, bundle.files(), bundle.manifest())
    return Exported(models, [f"Use it with: edge-ppg run demo --bundle {shlex.quote(str(out))}"])


def build_bundle(weights_folder: Path, convert: Convert = quantize) -> Bundle:
    """Convert and check every model. One that the folder does not hold is made from the shipped weights."""
    own = [
        name
        for name in (*EXPORTERS, JUDGE, PREDICTOR, BIOMARKERS)
        if (weights_folder / f"{name}.npz").exists()
    ]
    if not own:
        raise InputError(f"{weights_folder} holds no weights; `edge-ppg train` writes them")
    folders = {
        name: weights_folder if name in own else DEFAULT_WEIGHTS for name in (*EXPORTERS, JUDGE, PREDICTOR)
    }
    flatbuffers, descriptions, filters = {}, {}, dict(load_recipe(folders[PREDICTOR], PREDICTOR)["filters"])
    for name, exporter in EXPORTERS.items():
        # Biomarker heads are tied to the very encoder that they were trained on, so it keeps its form.
        is_tied = name == "encoder" and BIOMARKERS in own
        flatbuffers[name], descriptions[name], needed = exporter(
            folders[name], quantize if is_tied else convert
        )
        # Another release of scipy may differ in the last digits.
        if not all(
            np.allclose(filters.setdefault(key, sections), sections) for key, sections in needed.items()
        ):
            raise ExportError(f"the {name} model was trained behind other filters than the rest")
    design = Design(filters, load_judge(folders[JUDGE]))
    bundle = with_spo2(
        processing(design).with_networks(flatbuffers, descriptions), folders[PREDICTOR], convert
    )
    return with_biomarkers(bundle, weights_folder)
