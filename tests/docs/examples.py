"""Finds the examples in the docs, and makes the files that they name."""

import gzip
import re
import shutil
from pathlib import Path

import numpy as np

from edge_ppg.calibration.curve import MAXIM
from edge_ppg.calibration.stored import Calibration
from edge_ppg.recordings.conversion import convert
from edge_ppg.recordings.recording import Recording
from edge_ppg.runtime.bundle import DEFAULT_BUNDLE
from edge_ppg.simulation import Scenario, simulate
from tests.firmware_bridge.streams import events_of
from tests.recordings.made_up import merged, record

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
_ENDINGS = (".csv", ".csv.gz", ".txt", ".edf", ".sqlite", ".json", "/", "bundle")


def blocks(page, language):
    return re.findall(rf"^ *```{language}\n(.*?)```", page.read_text(), re.DOTALL | re.MULTILINE)


def sample_kind(name):
    """The ending by which a file of this name can be made up, if there is one."""
    is_local = re.fullmatch(r"\w[\w.-]*/?", name)
    return next((ending for ending in _ENDINGS if is_local and name.endswith(ending)), None)


class Samples:
    """Twelve seconds of signal in each format."""

    def __init__(self, folder):
        self._paths = paths = {ending: folder / f"sample{ending}" for ending in _ENDINGS}
        band = simulate(Scenario(duration_s=12, channels=("green", "red", "ir")))
        times_s = np.arange(len(band.samples)) / band.rate_hz
        stamped = np.insert(band.samples, 1, times_s, axis=1)
        np.savetxt(paths[".csv"], stamped, "%.2f", ",", header="adc0,time,red,ir", comments="")
        np.savetxt(paths[".txt"], band.samples[:, 0], "%.1f", header="adc0", comments="")
        paths[".csv.gz"].write_bytes(gzip.compress(paths[".csv"].read_bytes()))
        paths[".json"].write_text(Calibration(MAXIM, (0.4, 0.8)).to_json({}))
        record(paths[".sqlite"], merged(events_of(connected_s=[(1, 14)])))
        with Recording(paths[".sqlite"]) as recording:
            convert(recording, paths[".edf"], None, None, iter)
        paths["/"].mkdir()
        for ending in ".csv", ".sqlite":
            shutil.copy(paths[ending], paths["/"])
        paths["bundle"] = DEFAULT_BUNDLE

    def provide(self, names, folder):
        for name in names:
            if kind := sample_kind(name):
                source = self._paths[kind]
                (shutil.copytree if source.is_dir() else shutil.copy)(source, folder / name)
