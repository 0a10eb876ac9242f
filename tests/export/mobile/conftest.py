import json
import shutil

import numpy as np
import pytest

from benchmarks.phones import npm_install
from edge_ppg.runtime.bundle import Bundle
from export.mobile.target import Sensor, export


@pytest.fixture(scope="session")
def band(tmp_path_factory):
    """An export with every output, at a rate whose seconds differ in length."""
    folder = tmp_path_factory.mktemp("mobile") / "my app"
    export(Bundle.load(), Sensor(37.5, ("acc_x", "acc_y", "acc_z", "red", "ir", "green"), "maxim"), folder)
    return folder


@pytest.fixture(scope="session")
def golden(band):
    saved = json.loads((band / "golden.json").read_text())
    return saved | {"samples": np.array(saved["samples"], float)}


@pytest.fixture(scope="session")
def camera(tmp_path_factory):
    """The default export, after `npm install`."""
    if not shutil.which("npm"):
        pytest.skip("needs Node and npm")
    folder = tmp_path_factory.mktemp("camera")
    export(Bundle.load(), Sensor(), folder)
    npm_install(folder)
    return folder
