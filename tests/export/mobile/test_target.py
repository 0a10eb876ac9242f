import subprocess
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from click.testing import CliRunner

from edge_ppg import Monitor
from edge_ppg.errors import BundleError
from edge_ppg.reading import ForecastBeat
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.runtime.interpreter import open_interpreter
from edge_ppg.runtime.manifest import read_checked
from edge_ppg.simulation import Scenario, simulate
from export.__main__ import main
from export.gates import ExportError
from export.mobile import player, target
from export.mobile.agreement import agreement
from export.mobile.player import MODEL_FILE, Player, in_litert, in_onnx
from export.mobile.tables import fold_constants
from export.mobile.target import Sensor, export
from export.tracing.program import trace
from export.tracing.to_tflite import to_tflite

WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys(["tensorflow", "keras", "onnx", "onnxruntime"]))
from export.__main__ import main
main()
"""


def least_share(folder, samples, load=in_litert, **options):
    manifest, files = read_checked(folder)
    monitor = Monitor(manifest["rate_hz"], manifest["channels"], **options)
    expected = [reading.to_dict() for reading in monitor.push(samples)]
    return min(agreement(expected, Player(manifest, files, load).readings(samples)).values())


def test_the_plain_install_exports_heart_rate_and_hrv_in_half_a_megabyte(tmp_path):
    options = ["--target=mobile", "--rate=25", "--channels=green,acc_x,acc_y,acc_z", f"--out={tmp_path}"]
    options += ["--without=breathing", "--without=forecast"]
    said = subprocess.check_output([sys.executable, "-c", WITHOUT_EXTRAS, *options], text=True)
    assert "green, acc_x, acc_y, acc_z at 25 Hz" in said and "'mobile' extra" in said
    manifest, files = read_checked(tmp_path)
    assert len(files[MODEL_FILE]) <= 500_000
    assert (
        manifest["lacking"]["forecast"] == "switched_off" and manifest["lacking"]["spo2_pct"] == "no_red_ir"
    )
    assert files["LICENSE"].startswith(b"MIT") and "index.html" not in files


def test_every_output_fits_in_1_45_megabytes(band):
    manifest, files = read_checked(band)
    assert not manifest["lacking"] and len(files[MODEL_FILE]) <= 1_450_000


def test_the_golden_file_shows_every_field(golden):
    for field in golden["tolerances"]:
        assert any(reading[field] for reading in golden["readings"]), field


def test_the_readme_has_the_forecast_in_the_order_of_its_tensor(band):
    (row,) = (
        line for line in (band / "README.md").read_text().splitlines() if line.startswith("| `forecast`")
    )
    assert ", ".join(ForecastBeat._fields) in row and f"[{1 + 4 * len(ForecastBeat._fields)}]" in row


@pytest.mark.parametrize("load", [in_litert, in_onnx])
def test_state_is_emptied_for_a_new_wearer(band, bundle, load, tmp_path):
    if load is in_onnx:
        pytest.importorskip("onnxruntime")
    scenario = Scenario(150, 37.5, tuple(read_checked(band)[0]["channels"]), off_wrist_s=[(60, 75)])
    scenario = replace(scenario, heart_rate_bpm=[(60, 60), (75, 100)], breaths_per_min=[(60, 10), (75, 20)])
    bundle.save(tmp_path)
    assert least_share(band, simulate(scenario).samples, load, bundle=tmp_path, calibration="maxim") >= 0.95


def test_readings_do_not_depend_on_xnnpack(band, golden, monkeypatch):
    """iOS has it off by default, and LiteRT's own kernels work in place."""
    monkeypatch.setattr(player, "open_interpreter", partial(open_interpreter, uses_xnnpack=False))
    readings = Player(*read_checked(band)).readings(golden["samples"])
    assert min(agreement(golden["readings"], readings).values()) >= golden["least_share"]


@pytest.mark.parametrize("rate_hz", [10, 100, 1999.5])
def test_any_rate_passes_the_gate(rate_hz, tmp_path):
    export(Bundle.load(), Sensor(rate_hz, ("ir",), without=("breathing", "forecast")), tmp_path)
    assert (
        least_share(
            tmp_path, simulate(Scenario(20, rate_hz, ("ir",))).samples, without=("breathing", "forecast")
        )
        >= 0.9
    )


def test_a_phone_subtracts_ambient_light_and_keeps_to_the_range_of_the_curve(tmp_path):
    sensor = Sensor(
        25, ("ambient", "red", "ir", "acc_x", "acc_y", "acc_z"), "maxim", ("breathing", "forecast")
    )
    export(Bundle.load(), sensor, tmp_path)
    samples = simulate(Scenario(70, 25, sensor.channels, spo2_pct=[(25, 96), (50, 64)])).samples
    samples[:, :3] += 40_000 + 5000 * np.sin(np.arange(len(samples)) / 2)[:, None]
    readings = list(Player(*read_checked(tmp_path)).readings(samples))
    assert readings[22]["spo2_pct"] == pytest.approx(96, abs=1)
    assert readings[-1]["withheld"]["spo2_pct"] == "below_calibration"


def test_folded_constants_are_smaller_and_exact():
    matrix = np.float32(np.sin(np.subtract.outer(np.arange(64), np.arange(96))))
    program = trace(lambda _, read: {"sum": read("zeros", 0 * matrix) + matrix})[0]
    whole_bytes = len(to_tflite(program, {}))
    fold_constants(program)
    files = {MODEL_FILE: to_tflite({"step": program}, {})}
    assert len(files[MODEL_FILE]) < whole_bytes / 3
    assert (
        in_litert(files, {"name": "step", "inputs": ["zeros"]})({"zeros": 0 * matrix})["sum"] == matrix
    ).all()


def test_the_monitor_says_that_the_folder_is_not_for_it(band):
    with pytest.raises(BundleError, match="exported for mobile"):
        Monitor(100, ["green"], band)


def test_a_network_with_a_float_op_leaves_nothing(tmp_path):
    bundle = Bundle.load()
    with pytest.raises(ExportError, match="breathing model is not int8"):
        export(bundle.with_networks({"breathing": bundle.stages["forecast"]}, {}), Sensor(), tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_a_graph_that_departs_from_the_monitor_leaves_nothing(tmp_path, monkeypatch):
    trace_grid = target.trace_grid
    monkeypatch.setattr(target, "trace_grid", lambda rate_hz, channels: trace_grid(rate_hz - 0.9, channels))
    with pytest.raises(ExportError, match=r"in LiteRT, .* and 95% is required"):
        export(Bundle.load(), Sensor(), tmp_path / "out")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--target mobile --rate 5", "from 10 to 2000 Hz"),
        ("--target mobile --rate 0", "from 10 to 2000 Hz"),
        ("--target mobile --channels green", "needs the sensor's --rate"),
        ("--target mobile --rate 25 --channels green,ax", "unknown channel 'ax'"),
        ("--target mobile --channel green=1", "goes with an ONNX file"),
        ("--without hrv", "--without goes with --target mobile"),
    ],
)
def test_a_wrong_option_is_named(options, message, tmp_path):
    result = CliRunner().invoke(main, [*options.split(), "--out", str(tmp_path / "out")])
    assert result.exit_code and message in result.output and not list(tmp_path.iterdir())
