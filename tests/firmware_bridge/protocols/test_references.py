import struct
from contextlib import suppress
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from firmware_bridge.protocols.base import BadPacketError
from firmware_bridge.protocols.references import BerryMed, HeartRateStrap, PulseOximeter, decode_sfloat

CONTINUOUS, SPOT_CHECK = PulseOximeter.notify_uuids
GOOD = {"spo2_pct": 97, "pulse_bpm": 72}
NOTHING = {"spo2_pct": None, "pulse_bpm": None}


@pytest.mark.parametrize(
    ("word", "value"),
    [(0xF3D0, 97.6), (0x1FFF, -10), (0x07FD, 2045), *((word, None) for word in range(0x07FE, 0x0803))],
)
def test_sfloat(word, value):
    assert decode_sfloat(word.to_bytes(2, "little")) == value


@pytest.mark.parametrize(
    ("characteristic", "packet", "expected"),
    [
        (CONTINUOUS, struct.pack("<BHH", 0, 97, 72), GOOD),
        (CONTINUOUS, struct.pack("<BHH8xH", 0x07, 97, 72, 1 << 5), GOOD),
        (CONTINUOUS, struct.pack("<BHH8xH", 0x07, 97, 72, 1 << 15), NOTHING),
        (CONTINUOUS, struct.pack("<BHHHx", 0x08, 97, 72, 1 << 11), NOTHING),  # off the finger
        (CONTINUOUS, struct.pack("<BHH", 0, 0, 0), NOTHING),
        (CONTINUOUS, struct.pack("<BHH", 0, 127, 511), NOTHING),
        (SPOT_CHECK, struct.pack("<BHH7xH", 0x03, 97, 72, 0), GOOD),
        (SPOT_CHECK, struct.pack("<BHH7xH", 0x03, 97, 72, 1 << 9), NOTHING),  # from its memory
    ],
)
def test_only_present_valid_oximetry_is_used(characteristic, packet, expected):
    decode = PulseOximeter().new_decoder()
    waited = 0 if characteristic == SPOT_CHECK else 2
    assert [decode(characteristic, packet, 0) for _ in range(waited + 1)] == [()] * waited + [(expected,)]


def test_flags_that_promise_more_than_there_is():
    with pytest.raises(BadPacketError, match="truncated"):
        PulseOximeter().new_decoder()(CONTINUOUS, struct.pack("<BHH", 0x04, 97, 72), 0)


def berry_frames(size, count=60, status=0, spo2_pct=97, pulse_bpm=72):
    random = Random(size)
    bodies = (
        bytes([0xFF, 0xAA, number % 256, status, spo2_pct, 0, pulse_bpm]) + random.randbytes(size - 8)
        for number in range(count)
    )
    return b"".join(body + bytes([sum(body) % 256]) for body in bodies)


def values_from(protocol, stream, size=20):
    decode, values = protocol.new_decoder(), []
    for at in range(0, len(stream), size):
        with suppress(BadPacketError):
            values += decode(protocol.notify_uuids[0], stream[at : at + size], 0)
    return values


@pytest.mark.parametrize(
    "stream",
    [bytes([0x86, 50, 0x07, 72, 97]) * 250, berry_frames(23), berry_frames(20)],
    ids=["BCI", "23", "20"],
)
@given(skipped=st.integers(0, 22), size=st.integers(1, 200))
def test_either_berrymed_protocol_may_be_split_anywhere(stream, skipped, size):
    values = values_from(BerryMed(), stream[skipped:], size)
    assert len(values) >= 5
    assert all(value == GOOD for value in values)


@pytest.mark.parametrize("state", [{"status": 2}, {"spo2_pct": 127, "pulse_bpm": 255}])
def test_berry_frames_without_a_finger(state):
    assert values_from(BerryMed(), berry_frames(23, **state))[-1] == NOTHING


def test_berry_frames_give_no_wrong_value_across_lost_packets():
    stream, random = berry_frames(23, 4000), Random(0)
    kept = b"".join(stream[at : at + 20] for at in range(0, len(stream), 20) if random.random() > 0.1)
    values = values_from(BerryMed(), kept)
    assert len(values) > 2000
    assert all(value == GOOD for value in values)


@pytest.mark.parametrize("protocol", [BerryMed(), PulseOximeter(), HeartRateStrap()], ids=lambda p: p.name)
@pytest.mark.parametrize("size", [2, 5, 20])
def test_a_stream_that_does_not_frame_gives_nothing(protocol, size):
    for stream in Random(size).randbytes(40_000), berry_frames(29, 1000), b"SpO2=97, HR=72\r\n" * 500:
        assert not values_from(protocol, stream, size)


def test_berrymed_joins_pieces_only_if_they_came_together():
    decode, packet = BerryMed().new_decoder(), bytes([0x86, 50, 0x07, 72, 97]) * 4
    assert [decode("", packet, time_s) for time_s in (0, 0.1, 5)] == [(), (GOOD,), ()]


def test_a_strap_without_contact_gives_no_pulse():
    packets = b"".join(bytes([flags, 72]) for flags in (0, 0, 0, 4, 6))
    assert [value["pulse_bpm"] for value in values_from(HeartRateStrap(), packets, 2)] == [72, None, 72]
