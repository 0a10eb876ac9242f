import asyncio
import time

import pytest

from firmware_bridge.errors import ProfileError
from firmware_bridge.protocols.base import BadPacketError, Fault
from tests.firmware_bridge.streams import PROTOCOLS

WE_BE, RING = PROTOCOLS["We-Be"], PROTOCOLS["tau-Ring"]
SIGNAL = b"\x01\x93" + bytes(4) + bytes(range(180))


def ring_packet(counter, count, records):
    return bytes([0, 7, 0x3C, 1, counter, count]) + bytes(8) + bytes(range(30)) * records


class Notebook:
    """Takes the place of a connection, and keeps what is written."""

    def __init__(self):
        self.written = []

    async def write(self, characteristic, data):
        self.written.append(data.hex(" "))


@pytest.mark.parametrize(
    ("band", "packet", "fault"),
    [
        (WE_BE, SIGNAL[:20], Fault.TRUNCATED),
        (WE_BE, SIGNAL[:166], Fault.TRUNCATED),  # a whole number of records, but not all nine
        (WE_BE, SIGNAL[:2], Fault.TRUNCATED),
        (WE_BE, SIGNAL + bytes(20), Fault.MALFORMED),
        (WE_BE, b"\x01\x90" + SIGNAL[2:], Fault.UNKNOWN),  # no FF EE
        (WE_BE, b"\x07" + SIGNAL[1:], Fault.UNKNOWN),
        (WE_BE, b"", Fault.UNKNOWN),
        (RING, ring_packet(0, 5, 4), Fault.TRUNCATED),
        (RING, ring_packet(0, 5, 5)[:20], Fault.TRUNCATED),
        (RING, ring_packet(0, 0, 1), Fault.MALFORMED),
    ],
)
def test_bad_packets(band, packet, fault):
    with pytest.raises(BadPacketError) as raised:
        band.new_decoder()("", packet, 0)
    assert raised.value.fault is fault


@pytest.mark.parametrize(
    ("band", "packet"),
    [(WE_BE, "05020004684ee180"), (WE_BE, "01210001"), (RING, "00013c01" + "00" * 9), (RING, "00013c00")],
)
def test_replies_are_neither_samples_nor_faults(band, packet):
    assert band.new_decoder()("", bytes.fromhex(packet), 0) == ()


def test_a_ring_packet_worked_by_hand():
    [frame] = RING.new_decoder()("", ring_packet(200, 2, 2), 0)
    assert (frame.counter, frame.sample_count) == (200, 2)
    assert RING.unpack(frame.records)[1, :4].tolist() == [0x03020100, 0x07060504, 0x0B0A0908, 0x0D0C]


def test_a_repeat_is_refused_but_a_dark_sensor_is_not():
    decode = WE_BE.new_decoder()
    dark = SIGNAL[:6] + bytes(180)
    assert all(decode("", packet, 0) for packet in (SIGNAL, dark, dark))
    with pytest.raises(BadPacketError, match="repeated"):
        decode("", SIGNAL, 0)


def test_we_be_commands(monkeypatch):
    gatt = Notebook()

    async def note_wait(seconds):
        gatt.written.append(seconds)

    async def converse(band):
        for step in (band.set_up, band.start, band.stop):
            await step(gatt)

    monkeypatch.setattr(asyncio, "sleep", note_wait)
    monkeypatch.setattr(time, "time", lambda: 1_750_000_000.5)
    asyncio.run(converse(WE_BE.with_leds({"green": 0})))
    set_up = ["05 02 00 00", 1, "05 01 00 04 68 4e e1 80", 5]
    assert gatt.written == [*set_up, "01 09 00 01 02 01", "01 17 11 03 00 5b 3d", "01 12"]


@pytest.mark.parametrize(
    ("drive", "message"), [({"blue": 1}, "it has green, ir, red"), ({"red": 51}, "0 to 50")]
)
def test_impossible_led_drive(drive, message):
    with pytest.raises(ProfileError, match=message):
        RING.with_leds(drive)
