"""Assembles the exported models into a bundle."""

import tempfile
from pathlib import Path

from edge_ppg.runtime.bundle import MANIFEST_NAME, Bundle
from export.heart_rate import export_heart_rate


def export_bundle(weights_folder: Path, out: Path) -> Bundle:
    """Write the bundle to `out`. Nothing is written unless every model passes its checks."""
    flatbuffer, description, filters = export_heart_rate(weights_folder)
    bundle = Bundle(filters, {"heart_rate": flatbuffer}, {"heart_rate": description})
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out) as staging:
        bundle.save(Path(staging))
        for file in sorted(Path(staging).iterdir(), key=lambda path: path.name == MANIFEST_NAME):
            file.replace(out / file.name)
    return bundle
