import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_ppg.errors import InputError
from edge_ppg.io.bands.columns import wire_options
from firmware_bridge.protocols.base import Frame
from firmware_bridge.protocols.tables import TEXT, find_lines
from firmware_bridge.wires.wire import table_band

GREETING = b"\xff\x00ets Jun  8 2016 00:22:57\r\nMAX30102 found\r\n"


def lines(form, count=150):
    return [form.format(ms=20 * n, red=90_000 + n, ir=110_000 - n).encode() + b"\r\n" for n in range(count)]


def recognised(form, header="", **requested):
    heard = [(0, GREETING + header.encode()), *((n / 50, line) for n, line in enumerate(lines(form)))]
    found = find_lines(b"".join(data for _, data in heard))
    return table_band(TEXT, heard, found.labels, wire_options(requested=requested), found.marks)


def rows_of(band, *chunks):
    decode = band.new_decoder()
    frames = [item for chunk in chunks for item in decode("", chunk, 0) if isinstance(item, Frame)]
    return [
        dict(zip(band.channels, row, strict=True))
        for row in band.unpack(b"".join(f.records for f in frames)).tolist()
    ]


BOTH, RED = {"red": 90_001, "ir": 109_999}, {"ppg": 90_001}


@pytest.mark.parametrize(
    ("form", "header", "requested", "expected"),
    [
        ("{red}", "Ready\n", {}, RED),
        ("{ms},{red},{ir}", "millis,red,ir\r\n", {}, BOTH),
        ("{red}\t{ir}", "Red\tIR\n", {}, BOTH),
        ("{ms} {red} {ir}", "", {"red": "2", "ir": "3"}, BOTH),
        ("red={red}, ir={ir}", "", {}, BOTH),
        ("Red:{red},IR:{ir}", "", {}, BOTH),
        (" R[{red}] IR[{ir}] G[5]", "", {}, BOTH | {"green": 5}),
        ("IR={ir}, BPM=0.00, Avg BPM=0 No finger?", "", {}, {"ir": 109_999}),
        ('{{"t":{ms},"ppg":{red}}}', "", {}, RED),
        ("{red},0,-16384,0", "ppg,ax,ay,az\n", {}, RED | {"acc_x": 0, "acc_y": -1, "acc_z": 0}),
    ],
)
def test_lines_as_sketches_print_them(form, header, requested, expected):
    band = recognised(form, header, **requested)
    assert band.rate_hz == 50
    assert rows_of(band, *lines(form, 2)) == [pytest.approx(expected)]


@pytest.mark.parametrize(("form", "header"), [("{red},{ir}", ""), ("{ms},{red},{ir}", "PPG1,PPG2,PPG3\n")])
def test_columns_are_not_guessed(form, header):
    with pytest.raises(InputError, match="--channel"):
        recognised(form, header)


def test_channels_that_take_turns_are_not_one_channel():
    assert find_lines(b"".join(lines(">red:{red}\n>ir:{ir}"))) is None


@given(st.integers(0, 20), st.integers(1, 100))
def test_no_part_of_a_line_becomes_a_sample(skipped, size):
    band, sent = recognised("{red},{ir}", "red,ir\n"), lines("{red},{ir}", 20)
    sent[10:10] = [b"Sensor at 33.5 C\n", b"90011,1099890012,109988\n", b"9" * 3000 + b"x\n"]
    stream = b"".join(sent)[skipped:]
    rows = rows_of(band, *(stream[at : at + size] for at in range(0, len(stream), size)))
    assert [row["red"] for row in rows] == list(90_000 + np.arange(1 + skipped // 14, 20))
