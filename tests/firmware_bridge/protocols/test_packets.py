"""Masks, checksums, streams, and packets of several layouts."""

from itertools import islice
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_ppg.simulation.virtual.air import simulated_events
from edge_ppg.simulation.virtual.profile_band import VirtualProfileBand, reference_firmware
from firmware_bridge.errors import ProfileError
from firmware_bridge.events import Identity, Kind
from firmware_bridge.protocols.base import BadPacketError, Fault, Frame
from firmware_bridge.protocols.packets import Checksum
from firmware_bridge.protocols.profile import parse_profile
from tests.firmware_bridge.streams import (
    BURSTY,
    PROTOCOLS,
    gaps_s,
    lag_s,
    run_stream,
    wearer,
    without_packets,
)

MIXED = """
name = "Mixed"
rate_hz = 64
byte_order = "big"
record_size = 5
stream = true
checksum = { type = "sum8", from = 1 }

[channels]  # two values of 20 bits, which share a byte
green = { at = 0, type = "u24", mask = 0xFFFFF0 }
ir = { at = 2, type = "u24", mask = 0x0FFFFF }

[[packets]]
match = "AA 01"
counter = { at = 2, type = "u8", mask = 0xF0 }
count = { at = 2, type = "u8", mask = 0x0F }
records_at = 7

[[packets]]
match = "AA 02"
records_at = 7
records = 13
record_size = 6
rate_hz = 26
channels.acc_x = { at = 0, type = "i16", mask = 0xFFF0, scale = 0.001 }
channels.acc_y = { at = 2, type = "i16", mask = 0xFFF0, scale = 0.001 }
channels.acc_z = { at = 4, type = "i16", mask = 0xFFF0, scale = 0.001 }
"""
STAMPED = MIXED.replace("records_at = 7", 'records_at = 7\nstamp = { at = 3, type = "u32", scale = 0.001 }')
UNCHECKED = MIXED.replace("checksum =", "# checksum =")


def packets_of(band, count):
    return [sent.data for sent in islice(VirtualProfileBand(wearer(), band).notifications(0), count)]


def played(band, *lost):
    events = list(simulated_events(VirtualProfileBand(wearer(), band, clock_error=0.01), [(1, 40)], BURSTY))
    events = without_packets(events, *lost)
    identity = Identity("a", "b", band.name, band.profile_text).to_json()
    return run_stream([e._replace(data=identity) if e.kind is Kind.CONNECTED else e for e in events])


@pytest.mark.parametrize(
    ("name", "check"),
    [
        ("sum8", "dd"),
        ("xor8", "31"),
        ("crc16-ccitt", "29b1"),
        ("crc16-xmodem", "31c3"),
        ("crc32", "cbf43926"),
    ],
)
def test_checksums_have_their_published_check_values(name, check):
    assert Checksum(name, 1, "big").of(b"?123456789").hex() == check


def test_masked_fields_worked_by_hand():
    band = parse_profile(MIXED)
    light, motion = band.packets
    assert light.record.unpack(bytes.fromhex("12345 abcde".replace(" ", ""))).tolist() == [[0x12345, 0xABCDE]]
    assert motion.record.unpack(bytes.fromhex("fff7 7ff0 800f"))[0] == pytest.approx([-0.001, 2.047, -2.048])
    assert (light.counter.read(b"..\x96"), light.stated_count(b"..\x96"), band.counter_modulus) == (9, 6, 16)


def test_a_packet_with_the_wrong_checksum_gives_no_samples():
    band = parse_profile(MIXED.replace("stream = true", 'uuids = { service = "180a", notify = "2a00" }'))
    [packet] = packets_of(band, 1)
    with pytest.raises(BadPacketError, match="malformed"):
        band.new_decoder()("", packet[:9] + bytes([packet[9] ^ 1]) + packet[10:], 0)


@pytest.mark.parametrize(
    ("text", "within_s"),
    [(STAMPED, 0.01), (MIXED, 0.05), (UNCHECKED, 0.5)],
    ids=["stamps", "arrivals", "no checksum"],
)
def test_acceleration_at_another_rate_is_put_beside_the_light(text, within_s):
    stream, rows = played(parse_profile(text))
    assert not stream.faults
    assert not gaps_s(stream, rows)
    assert not np.isnan(rows[100:2000]).any()
    assert lag_s(stream, rows, 10, 35, "acc_x") == pytest.approx(lag_s(stream, rows, 10, 35), abs=within_s)


def test_unstamped_acceleration_finds_its_place_again_after_a_loss():
    stream, rows = played(parse_profile(MIXED), *range(40, 47))
    assert lag_s(stream, rows, 10, 35, "acc_x") == pytest.approx(lag_s(stream, rows, 10, 35), abs=0.05)


@pytest.mark.parametrize("name", ["We-Be", "tau-Ring", "MAX3010x"])
def test_a_virtual_band_plays_any_profile(name):
    stream, rows = played(PROTOCOLS[name])
    assert not stream.faults
    assert abs(lag_s(stream, rows, 20, 35, "ir")) < 0.03


@given(st.integers(0, 126), st.integers(1, 400))
def test_a_stream_may_start_and_be_split_anywhere(skipped, size):
    band = reference_firmware()
    stream, decode = b"".join(packets_of(band, 8))[skipped:], band.new_decoder()
    frames = [frame for at in range(0, len(stream), size) for frame in decode("", stream[at : at + size], 0)]
    assert [frame.counter for frame in frames] == list(range(skipped > 0, 8))


def test_damage_to_a_stream_costs_only_the_packets_that_it_touches():
    band, random = reference_firmware(), Random(0)
    packets, whole = packets_of(band, 500), []
    for number, packet in enumerate(packets):
        at = random.randrange(1, len(packet) - 1)
        if random.random() < 0.2:
            packets[number] = random.choice(
                [packet[:at], packet[at:], packet[:at] + b"Booting\n" + packet[at:]]
            )
        else:
            whole.append(number)
    decoded = band.new_decoder()("", b"".join(packets), 0)
    assert [item.counter for item in decoded if isinstance(item, Frame)] == whole
    assert Fault.MALFORMED in decoded


def test_noise_is_no_band():
    for text in MIXED, UNCHECKED:
        assert not parse_profile(text).is_found_in(Random(0).randbytes(100_000))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0x0FFFFF", "0x1FFFFF", "channels.ir starts inside channels.green"),
        ("0x0FFFFF", "0x0F0FFF", "mask must be one run"),
        ("0x0FFFFF", "0x1000000", "mask must be one run"),
        ("sum8", "md5", "checksum.type must be one of"),
        ("rate_hz = 26", "", r"packets\[2\].rate_hz is missing"),
        ("records = 13", "", "in a stream must each have"),
        ("stream = true", "", "uuids is missing"),
        ("rate_hz = 26\nchannels.acc_x", "channels.ir", "all of the band's LEDs"),
    ],
)
def test_mistakes(old, new, message):
    with pytest.raises(ProfileError, match=message):
        parse_profile(MIXED.replace(old, new, 1))


def test_a_corrected_profile_decodes_a_port_that_was_not_recognised():
    band = parse_profile(STAMPED)
    heard = simulated_events(VirtualProfileBand(wearer(), band), [(1, 11)], BURSTY)
    stream, rows = run_stream([event for event in heard if event.kind is not Kind.CONNECTED], band)
    assert stream.protocol is band
    assert len(rows) == pytest.approx(640, abs=50)
