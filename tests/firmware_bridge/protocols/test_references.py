import struct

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
    assert PulseOximeter().new_decoder()(characteristic, packet, 0) == (expected,)


def test_flags_that_promise_more_than_there_is():
    with pytest.raises(BadPacketError, match="truncated"):
        PulseOximeter().new_decoder()(CONTINUOUS, struct.pack("<BHH", 0x04, 97, 72), 0)


@given(st.integers(0, 4), st.lists(st.integers(5, 20), min_size=3, max_size=8))
def test_berrymed_records_may_be_split_anywhere(skipped, sizes):
    stream = (bytes([0x86, 50, 0x07, 72, 97]) * 40)[skipped:]
    decode, values = BerryMed().new_decoder(), []
    for size in sizes:
        values += decode("", stream[: size + 4], 0)
        stream = stream[size + 4 :]
    assert values == [GOOD] * len(sizes)


def test_berrymed_joins_pieces_only_if_they_came_together():
    decode = BerryMed().new_decoder()
    assert decode("", b"\x86\x32", 0) == ()
    assert decode("", b"\x07\x48\x61\x86\x32", 0.1) == (GOOD,)
    with pytest.raises(BadPacketError, match="malformed"):
        decode("", b"\x07\x48\x61", 5)


def test_a_strap_without_contact_gives_no_pulse():
    decode = HeartRateStrap().new_decoder()
    assert [decode("", bytes([flags, 72]), 0)[0]["pulse_bpm"] for flags in (0, 4, 6)] == [72, None, 72]
