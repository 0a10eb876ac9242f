import asyncio
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.firmware_bridge.firmware.board import SKETCH, build, needs_gcc, output
from tests.firmware_bridge.protocols.test_fixed_layout import Notebook
from tests.firmware_bridge.streams import PROTOCOLS

pytestmark = needs_gcc
SAMPLES = np.random.default_rng(0).uniform([0, 0, -7.9, -7.9, -7.9], [2**18 - 1] * 2 + [7.9] * 3, (300, 5))
SAMPLES[:, :2] = SAMPLES[:, :2].round()


@pytest.fixture(scope="module", params=["MAX3010x", "MAX3010x with motion"])
def board(request, tmp_path_factory):
    band = PROTOCOLS[request.param]
    return band, build(tmp_path_factory.mktemp("board"), has_motion="acc_x" in band.channels)


def decoded(band, stream):
    frames = band.new_decoder()("", stream, 0)
    return [frame.counter for frame in frames], band.unpack(b"".join(frame.records for frame in frames))


def test_the_built_in_profile_gives_back_what_the_chips_measured(board):
    band, program = board
    counters, rows = decoded(band, output(program, SAMPLES))
    assert counters == list(range(30))
    np.testing.assert_allclose(rows, SAMPLES[:, : len(band.channels)], atol=0.0012, rtol=0)


def test_samples_that_the_sensor_dropped_show_in_the_counter(board):
    band, program = board
    counters, rows = decoded(band, output(program, SAMPLES, stalled=range(100, 149)))
    assert counters == [*range(13), *range(15, 30)]
    assert (rows[:, :2] == np.delete(SAMPLES, range(130, 150), axis=0)[:, :2]).all()


def test_the_led_option_reaches_the_sensor(board):
    (band, program), gatt = board, Notebook()
    asyncio.run(band.with_leds({"red": 18}).start(gatt))
    _, rows = decoded(band, output(program, SAMPLES, b"\xed" + bytes.fromhex(*gatt.written)))
    assert (rows[:, :2] == SAMPLES[:, :2] // [2, 1]).all()


@pytest.mark.skipif(
    not (shutil.which("arduino-builder") and Path("/usr/share/arduino/hardware/arduino/avr").exists()),
    reason="needs Debian's arduino-builder and arduino-core-avr",
)
def test_it_compiles_for_an_uno_without_a_warning(tmp_path):
    places = [
        "-hardware",
        "/usr/share/arduino/hardware",
        "-hardware",
        "/usr/share/arduino-builder",
        "-tools",
        "/usr/bin",
    ]
    mend = "compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__"  # Debian 12's core does not build without
    options = ["-fqbn", "arduino:avr:uno", "-warnings", "all", "-prefs", mend, "-build-path", tmp_path]
    result = subprocess.run(
        ["arduino-builder", "-compile", *places, *options, SKETCH / "band.ino"],
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "band.ino.hex").exists()
    assert "band.ino:" not in result.stderr
    assert "packer." not in result.stderr
