"""The npm package in Node, and the Kotlin and Swift files over stand-ins that call LiteRT in Python."""

import json
import shutil
import subprocess
from base64 import b64decode, b64encode
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from benchmarks.accuracy.records import Record
from benchmarks.phones import SETS, in_node, npm_install
from edge_ppg import Monitor
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.runtime.manifest import read_checked
from export.mobile.agreement import agreement
from export.mobile.player import in_litert
from export.mobile.target import Sensor, export

pytestmark = pytest.mark.install

STAND_INS = Path(__file__).with_name("stand_ins")
JSON_JAR = Path("/usr/share/java/json-android.jar")  # Debian's libandroid-json-org-java


@pytest.fixture(scope="module")
def app(band, tmp_path_factory):
    """A project that has installed what `npm pack` makes."""
    if not shutil.which("npm"):
        pytest.skip("needs Node and npm")
    folder = tmp_path_factory.mktemp("app")
    subprocess.run(["npm", "pack", "--silent", band], cwd=folder, check=True, capture_output=True)
    npm_install(folder, *folder.glob("*.tgz"), "typescript@5")
    return folder


def over_stand_in(command, folder, record, times_s=None):
    """Answers the program's calls to the interpreter until it prints its readings."""
    manifest, files = read_checked(folder)
    steps = {step["name"]: in_litert(files, step) for step in manifest["steps"]}
    job = {"rate_hz": record.rate_hz, "channels": record.channels, "samples": record.samples.tolist()}
    message = job if times_s is None else job | {"times_s": times_s.tolist()}
    with subprocess.Popen(
        command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as child:
        while True:
            text = json.dumps(message)
            print(text.replace("NaN", "null") if "samples" in message else text, file=child.stdin, flush=True)
            if isinstance(call := json.loads(child.stdout.readline()), list):
                break
            inputs = {
                name: np.frombuffer(b64decode(text), np.float32) for name, text in call["inputs"].items()
            }
            inputs = {name: values.reshape(manifest["tensors"][name]) for name, values in inputs.items()}
            message = {
                name: b64encode(v.tobytes()).decode() for name, v in steps[call["step"]](inputs).items()
            }
    assert not any(each["withheld"].keys() & {*each, *each["values"]} for each in call)
    return [each | each["values"] | {"time_s": each["timeS"], "beats_s": each["beatsS"]} for each in call]


@pytest.fixture(scope="module")
def javascript(app):
    return lambda *job: in_node(app, *job)["readings"]


@pytest.fixture(scope="module")
def kotlin(band, tmp_path_factory):
    if not (shutil.which("kotlinc") and JSON_JAR.exists()):
        pytest.skip("needs kotlin and libandroid-json-org-java")
    classes, sources = tmp_path_factory.mktemp("kotlin"), [band / "Monitor.kt", *STAND_INS.glob("*.kt")]
    subprocess.run(
        ["kotlinc", "-J-XX:TieredStopAtLevel=1", "-cp", JSON_JAR, "-d", classes, *sources], check=True
    )
    return partial(over_stand_in, ["kotlin", "-cp", f"{classes}:{JSON_JAR}", "AppKt"], band)


@pytest.fixture(scope="module")
def swift(band, tmp_path_factory):
    if not shutil.which("swiftc"):
        pytest.skip("needs swiftc")
    folder = tmp_path_factory.mktemp("swift")
    library = ["-emit-library", "-static", "-emit-module", "-module-name", "TensorFlowLite"]
    subprocess.run(["swiftc", *library, STAND_INS / "TensorFlowLite.swift"], cwd=folder, check=True)
    sources = [band / "Monitor.swift", STAND_INS / "main.swift"]
    subprocess.run(
        ["swiftc", "-I.", "-L.", "-lTensorFlowLite", "-o", "app", *sources], cwd=folder, check=True
    )
    return partial(over_stand_in, [folder / "app"], band)


@pytest.fixture(params=["javascript", "kotlin", "swift"])
def read(request, band):
    """From rows, and perhaps their times, to readings."""
    run, manifest = request.getfixturevalue(request.param), read_checked(band)[0]
    return lambda rows, *times_s: run(Record("", manifest["rate_hz"], manifest["channels"], rows), *times_s)


def test_readings_are_pythons(read, golden):
    readings = read(golden["samples"])
    assert [each["time_s"] for each in readings] == [each["time_s"] for each in golden["readings"]]
    assert min(agreement(golden["readings"], readings).values()) >= golden["least_share"]


def test_rows_are_placed_by_their_stamps(read, golden):
    """Every fifth row is missing, then half a second of them, and then there is a long pause."""
    index = np.arange(int(40 * 37.5))
    times_s = 1.7e9 + index / 37.5 + 3600 * (index >= 30 * 37.5)
    is_kept = (index % 5 != 3) & (abs(index / 37.5 - 27.5) > 0.25)
    readings = read(golden["samples"][index[is_kept]], times_s[is_kept])
    assert [each["time_s"] for each in readings] == [*range(1, 31), *range(1, 11)]
    for found, expected in zip(readings[15:25], golden["readings"][15:25], strict=True):
        assert found["heart_rate_bpm"] == pytest.approx(expected["heart_rate_bpm"], abs=1)
        assert found["beats_s"] == pytest.approx(expected["beats_s"], abs=0.02)
    assert (
        readings[27]["withheld"].get("forecast")
        and readings[30]["withheld"]["heart_rate_bpm"] == "warming_up"
    )


@pytest.mark.parametrize("name", ["Monitor.kt", "Monitor.swift", "monitor.js"])
def test_a_wrapper_is_short(band, name):
    assert len((band / name).read_text().splitlines()) < 150


def test_the_package_is_typed(app):
    (app / "app.mts").write_text("""
        import { Monitor, type Reason } from "edge-ppg";
        const [reading] = await (await Monitor.load(25, ["green"])).push(new Float32Array(25));
        const why: Reason | undefined = reading.withheld.heart_rate_bpm;
        const width: number | undefined = reading.forecast?.[0].width_s;
        // @ts-expect-error: it may be withheld
        const bpm: number = reading.heart_rate_bpm;
    """)
    options = ["--strict", "--noEmit", "--module", "nodenext", "--target", "es2022"]
    result = subprocess.run(
        [app / "node_modules/.bin/tsc", *options, "app.mts"], cwd=app, capture_output=True
    )
    assert (result.returncode, result.stdout) == (0, b"")


def test_bad_input_is_named_and_calls_may_overlap(camera):
    script = """
        import { rejects, deepEqual } from "node:assert/strict";
        import { Monitor } from "edge-ppg";
        await rejects(Monitor.load(25, ["green"]), /export with --rate 25 --channels green/);
        const monitor = await Monitor.load(30, ["ppg"]);
        for (const rows of [[[1, 2]], ["1"], [{}]]) await rejects(monitor.push(rows), /rows of 1 numbers/);
        for (const times of [[0], [1, 1], [0, NaN]]) await rejects(monitor.push([1, 2], times), /each later/);
        const each = await Promise.all([1, 2, 3].map(() => monitor.push(new Float32Array(45))));
        deepEqual(each.map((readings) => readings.map((reading) => reading.time_s)), [[1], [2, 3], [4]]);
        await monitor.close();
    """
    result = subprocess.run(
        ["node", "--input-type=module", "--eval", script], cwd=camera, capture_output=True
    )
    assert (result.returncode, result.stderr) == (0, b"")


@pytest.mark.parametrize("title", ["EmotiBit, red and infrared", "IEEE SPC, treadmill"])
def test_real_recordings_agree_in_node(title, data_dir, camera, tmp_path):
    whole = next(iter(SETS[title](data_dir)))
    record = Record(title, whole.rate_hz, whole.channels, whole.samples[: int(200 * whole.rate_hz)])
    export(Bundle.load(), Sensor(record.rate_hz, record.channels, "maxim"), tmp_path)
    (tmp_path / "node_modules").symlink_to(camera / "node_modules")
    expected = Monitor(record.rate_hz, record.channels, calibration="maxim").push(record.samples)
    assert sum(reading.heart_rate_bpm is not None for reading in expected) > 100
    shares = agreement([reading.to_dict() for reading in expected], in_node(tmp_path, record)["readings"])
    assert min(shares.values()) >= 0.97, shares
