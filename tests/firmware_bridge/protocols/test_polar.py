import asyncio
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from edge_ppg.simulation.virtual.devices import VirtualPolar, delta_compress
from firmware_bridge.errors import LinkError
from firmware_bridge.protocols.base import BadPacketError
from firmware_bridge.protocols.polar import CONTROL_UUID, DATA_UUID, PolarVeritySense
from firmware_bridge.protocols.polar_packets import decode_data
from tests.firmware_bridge.streams import wearer

POLAR = PolarVeritySense()


def frame(measurement, stamp_s, frame_type, payload):
    return struct.pack("<BQB", measurement, round(stamp_s * 1e9), frame_type) + payload


def light(stamp_s):
    return frame(1, stamp_s, 0x80, delta_compress(np.arange(44).reshape(11, 4), 3))


class Wire:
    """Joins the protocol straight to a virtual sensor."""

    mtu = 23

    def __init__(self, sensor):
        self.sensor = sensor
        self.replies = [b"\x01\x02"]  # an unasked-for message, which must be passed over

    async def write(self, characteristic, data):
        self.replies += [reply for _, reply in self.sensor.write(data)]

    async def next_reply(self):
        return self.replies.pop(0)


@given(
    arrays(np.int64, st.tuples(st.integers(1, 40), st.just(4)), elements=st.integers(-(2**21), 2**21)),
    st.integers(1, 20),
)
def test_every_delta_block_is_read(samples, block_rows):
    assert (decode_data(frame(1, 1, 0x80, delta_compress(samples, 3, block_rows))).samples == samples).all()


def test_frames_worked_by_hand():
    # Two 3-bit rows, lowest bit first: (1, -1, 2) and (-4, 3, 0).
    packed = sum(value << 3 * at for at, value in enumerate([1, 7, 2, 4, 3, 0])).to_bytes(3, "little")
    compressed = frame(2, 1, 0x80, struct.pack("<3h", -10, 0, 10) + bytes([3, 2]) + packed)
    assert decode_data(compressed).samples.tolist() == [[-10, 0, 10], [-9, -1, 12], [-13, 2, 12]]
    raw = frame(1, 1, 0, bytes.fromhex("ffffff 010000 000100 000080"))
    assert decode_data(raw).samples.tolist() == [[-1, 1, 256, -(2**23)]]


@pytest.mark.parametrize(
    ("packet", "fault"),
    [
        (frame(1, 1, 0, bytes(13)), "truncated"),
        (frame(1, 1, 0x80, bytes(13)), "truncated"),
        (frame(1, 1, 0x80, bytes(12) + bytes([33, 1]) + bytes(17)), "malformed"),
        (frame(1, 1, 4, bytes(12)), "unknown"),
        (frame(3, 1, 0, bytes(12)), "unknown"),
    ],
)
def test_bad_frames(packet, fault):
    with pytest.raises(BadPacketError, match=fault):
        decode_data(packet)


@pytest.mark.parametrize(
    ("factor", "frame_type", "expected_g"),
    [(None, 0x80, 0.5), (1 / 2048, 0x80, 1), (None, 0x81, 2.048), (None, 1, 2.048)],
)
def test_acceleration_is_scaled_and_joined_to_the_light(factor, frame_type, expected_g):
    decode = POLAR.new_decoder()
    if factor:
        decode(CONTROL_UUID, bytes.fromhex("f0020200000501") + struct.pack("<f", factor), 0)
    counts = np.full((26, 3), 2048)
    payload = delta_compress(counts, 2) if frame_type & 0x80 else counts.astype("<i2").tobytes()
    assert not decode(DATA_UUID, light(10), 0)
    [joined] = decode(DATA_UUID, frame(2, 10.1, frame_type, payload), 0.1)
    assert joined.arrival_s == 0
    np.testing.assert_allclose(POLAR.unpack(joined.records)[1], [4, 5, 6, *[expected_g] * 3, 7])


def test_light_does_not_wait_for_ever_for_acceleration():
    decode = POLAR.new_decoder()
    decode(DATA_UUID, light(10), 0)
    with pytest.raises(BadPacketError, match="repeated"):
        decode(DATA_UUID, light(10), 0)
    [alone] = decode(DATA_UUID, light(14), 4)
    assert np.isnan(POLAR.unpack(alone.records)).all(axis=0).tolist() == [False] * 3 + [True] * 3 + [False]


def test_starts_with_listed_settings_even_if_left_running():
    sensor = VirtualPolar(wearer())
    for _ in range(2):
        asyncio.run(POLAR.start(Wire(sensor)))
        assert sensor.running == {1, 2}
    asyncio.run(POLAR.stop(Wire(sensor)))
    assert not sensor.running


@pytest.mark.parametrize(
    ("status", "message"), [(10, "MTU is 23"), (13, "on its charger"), (12, "PPG .status 12")]
)
def test_a_refusal_says_what_to_do(status, message):
    sensor = VirtualPolar(wearer())
    sensor.refusal = status
    with pytest.raises(LinkError, match=message):
        asyncio.run(POLAR.start(Wire(sensor)))
