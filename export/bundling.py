"""Assembles the exported models into a bundle."""

import tempfile
from pathlib import Path

from edge_ppg.estimators.spo2.model import PREDICTOR
from edge_ppg.runtime.bundle import MANIFEST_NAME, Bundle
from edge_ppg.training.weights import DEFAULT_WEIGHTS
from export.heart_rate import export_heart_rate
from export.spo2 import with_spo2


def export_bundle(weights_folder: Path, out: Path) -> Bundle:
    """Write the bundle to `out`. Nothing is written unless every model passes its checks."""
    trained = [name for name in ("heart_rate", PREDICTOR) if any(weights_folder.glob(f"{name}.npz"))]

    def folder_for(name: str) -> Path:
        """A run trains one model, so the shipped weights supply the others."""
        return DEFAULT_WEIGHTS if trained and name not in trained else weights_folder

    flatbuffer, description, filters = export_heart_rate(folder_for("heart_rate"))
    bundle = Bundle(filters, {"heart_rate": flatbuffer}, {"heart_rate": description})
    bundle = with_spo2(bundle, folder_for(PREDICTOR))
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out) as staging:
        bundle.save(Path(staging))
        for file in sorted(Path(staging).iterdir(), key=lambda path: path.name == MANIFEST_NAME):
            file.replace(out / file.name)
    return bundle
