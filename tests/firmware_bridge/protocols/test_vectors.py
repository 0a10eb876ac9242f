"""Every decoder against packets whose values were worked out independently."""

import json

import numpy as np
import pytest

from firmware_bridge.protocols import polar_packets, references
from firmware_bridge.protocols.base import BadPacketError, Fault
from firmware_bridge.protocols.polar_packets import Measurement
from tests.firmware_bridge.streams import PROTOCOLS


@pytest.fixture
def vectors(data_dir):
    def load(file, count, keep=lambda vector: True):
        found = list(filter(keep, json.loads((data_dir / "ble-vectors" / file).read_text())["vectors"]))
        assert len(found) == count
        return [(bytes.fromhex(vector["hex"]), vector) for vector in found]

    return load


def test_we_be_samples_and_summary(vectors):
    band = PROTOCOLS["We-Be"]
    for packet, expected in vectors("synthetic.json", 2, lambda vector: "samples" in vector):
        frame, *values = band.new_decoder()("", packet, 0)
        columns = dict(zip(band.channels + band.extras, band.unpack(frame.records).T, strict=True))
        for name in ("green", "ir", "red", "green2", "gsr"):
            assert columns[name].tolist() == [sample[name] for sample in expected["samples"]]
        acceleration_mg = 1000 * np.column_stack([columns[f"acc_{axis}"] for axis in "xyz"])
        np.testing.assert_allclose(acceleration_mg, [sample["acc_mg"] for sample in expected["samples"]])
        if "unix_s" in expected:
            assert values == [{"band_clock_s": expected["unix_s"], "temperature_c": expected["temperature"]}]


def test_cut_packets_are_truncated(vectors):
    for file, decode in [
        ("synthetic.json", lambda packet: PROTOCOLS["We-Be"].new_decoder()("", packet, 0)),
        ("polar-pmd-captured.json", polar_packets.decode_data),
    ]:
        [(packet, _)] = vectors(file, 1, lambda vector: "error" in vector)
        with pytest.raises(BadPacketError) as raised:
            decode(packet)
        assert raised.value.fault is Fault.TRUNCATED


def test_polar_delta_frames(vectors):
    for packet, vector in vectors("polar-pmd-captured.json", 2, lambda v: "samples" in v.get("decoded", {})):
        frame, expected = polar_packets.decode_data(packet), vector["decoded"]
        assert frame[:4] == tuple(
            expected[key] for key in ("measurement", "timestamp_ns", "frame_type", "compressed")
        )
        assert frame.samples.tolist() == expected["samples"]


def test_polar_replies_and_the_start_that_follows(vectors):
    for packet, vector in vectors("polar-pmd-captured.json", 2, lambda vector: "request_hex" in vector):
        reply, expected = polar_packets.decode_reply(packet), vector["decoded"]
        assert reply[:4] == tuple(expected[key] for key in ("op", "measurement", "status", "more"))
        assert {setting.name.lower(): values for setting, values in reply.settings.items()} == expected[
            "settings"
        ]
        if "start_hex" in vector:
            chosen = {setting: values[0] for setting, values in reply.settings.items()}
            assert polar_packets.start_command(Measurement.PPG, chosen).hex() == vector["start_hex"]


def test_pulse_oximeter(vectors):
    for packet, expected in vectors("synthetic.json", 2, lambda vector: "PLX" in vector["name"]):
        assert references.decode_plx(packet) == (
            expected["spo2"],
            expected["pulse"],
            expected.get("measurement_status", 0),
            expected.get("sensor_status", 0),
            expected.get("pulse_amplitude_index"),
        )


def test_berrymed(vectors):
    for packet, expected in vectors("synthetic.json", 2, lambda vector: "BerryMed" in vector["name"]):
        keys = ("strength", "pleth", "finger", "pulse", "spo2")
        assert references.decode_berrymed(packet) == tuple(expected[key] for key in keys)


def test_heart_rate_and_sfloat(vectors):
    for packet, vector in vectors("sig-vendor.json", 5):
        expected = vector["decoded"]
        if vector["characteristic"] == "SFLOAT":
            assert references.decode_sfloat(packet) == expected
        else:
            wanted = (expected["bpm"], expected["contact"], expected["energy_kj"], expected["rr_1024"] or [])
            assert references.decode_heart_rate(packet) == wanted
