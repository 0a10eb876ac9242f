import gzip
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_ppg.errors import InputError
from edge_ppg.io.files import open_file

TIMES_S = np.arange(400) / 50
WAVE = np.round(1000 + 300 * np.sin(2 * np.pi * 1.2 * TIMES_S), 2)
ROWS = [[f"{time_s:.2f}", f"{value:.2f}"] for time_s, value in zip(TIMES_S, WAVE, strict=True)]
VALUES = [value for _, value in ROWS]
TIMED = ["time,ppg", *map(",".join, ROWS)]


def with_columns(header, *cells):
    """The timed pulse, then constant columns."""
    return [f"time,{header}", *(",".join([*row, *map(str, cells)]) for row in ROWS)]


@given(
    separator=st.sampled_from([",", ";", "\t", "|", " ", ", ", "   "]),
    decimal_comma=st.booleans(),
    quoted=st.booleans(),
    title=st.sampled_from(["", "Night 3\n\n", "# by Ann, 2024-01-02\n", "sep=;\n", "Subject,17\nAge,40\n"]),
    header=st.sampled_from([["time", "ppg"], ["TIME", "PLETH"], ["Zeit", "Wert"], ["t", "value"]]),
    indexed=st.booleans(),
    trailing_separator=st.booleans(),
    line_end=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    empty_row=st.integers(0, 400),
    byte_order_mark=st.sampled_from(["", "\ufeff"]),
)
def test_every_way_of_saving_gives_the_same_samples(
    read,
    tmp_path_factory,
    separator,
    decimal_comma,
    quoted,
    title,
    header,
    indexed,
    trailing_separator,
    line_end,
    empty_row,
    byte_order_mark,
):
    rows = [header, *ROWS]
    if indexed and separator.strip(" "):
        rows = [[str(index) if index >= 0 else "", *row] for index, row in enumerate(rows, -1)]
    if decimal_comma and (quoted or "," not in separator):
        rows = [[cell.replace(".", ",") for cell in row] for row in rows]
    if quoted:
        rows = [[f'"{cell}"' for cell in row] for row in rows]
    lines = [separator.join(row) + separator * trailing_separator for row in rows]
    lines.insert(empty_row, separator)
    path = tmp_path_factory.getbasetemp() / "saved.csv"
    path.write_bytes((byte_order_mark + title + line_end.join(lines)).encode())
    result = read(path)
    assert (result.rate_hz, result.channels) == (50, ("ppg",))
    np.testing.assert_allclose(result.ppg, WAVE)


@pytest.mark.parametrize(
    "lines",
    [
        VALUES,
        ["anything", *VALUES],
        ["Finger clip, left hand, at 72 bpm", "", *VALUES],
        ["sample", *VALUES],
        ["ppg", *(value.replace(".", ",") for value in VALUES)],
        [value.replace(".", ",") for value in VALUES],
        [f'"{value:,.2f}"' for value in WAVE],
        [",0", *(f"{index},{value}" for index, value in enumerate(VALUES))],
        ['"ppg"', *(f'"{index}" {value}' for index, value in enumerate(VALUES, 1))],
        ["Initializing...", *(f"Signal:{value}" for value in VALUES)],
        ["ppg", *VALUES[:250], "ppg", "# battery low", *VALUES[250:], "Total: 400 samples"],
        ["\t".join(VALUES) + "\t"],
        [str(WAVE.tolist())],
    ],
)
def test_a_lone_signal(read_lines, lines):
    np.testing.assert_allclose(read_lines(lines, 50).ppg, WAVE)


@pytest.mark.parametrize(
    "lines",
    [
        TIMED[1:],
        ["# time, ppg", *TIMED[1:]],
        ["time,ppg", "s,-", *TIMED[1:], "Total,400000"],
        ["time,ppg", "-,-", *TIMED[1:]],
        ["Time [s]  PPG [mV]", *map("  ".join, ROWS)],
        [
            "time;ppg",
            *(
                f"{t} s;{v:,.2f}".translate(str.maketrans(",.", ".,"))
                for t, v in zip(TIMES_S, WAVE, strict=True)
            ),
        ],
        [f"10:00:0{time_s} -> {value}" for time_s, value in ROWS],
        ["Sampling rate: 50 Hz", "ppg", *VALUES],
        ["1700000000.0", "50.000000", *VALUES],
        ["2023-11-14 22:13:20", "50.0", *VALUES],
        [",1700000000.0", *(f"{index},{value}" for index, value in enumerate(["50.0", *VALUES]))],
        ["time,note,ppg", *(f'{time_s},"a, b",{value}' for time_s, value in ROWS)],
    ],
)
def test_files_that_give_their_own_rate(read_lines, lines):
    result = read_lines(lines)
    assert result.rate_hz == 50
    np.testing.assert_allclose(result.ppg, WAVE)


@pytest.mark.parametrize(
    ("header", "channels"),
    [
        ("RED,IR", ["red", "ir"]),
        ("Infra Red (a.u),Red (a.u)", ["ir", "red"]),
        ("grn2Cnt,grn_count,irCnt,redCnt", ["green2", "green", "ir", "red"]),
        ("GRNCOUNT,GRN2COUNT,IRCOUNT,REDCOUNT", ["green", "green2", "ir", "red"]),
        ("660nm,730nm,940nm", ["red", None, "ir"]),
        ("R,red,ir", [None, "red", "ir"]),
        ("R,G,B", ["red", "green", None]),
        ("ppg0,ppg1,ppg2,ambient", ["green", "green2", "green3", "ambient"]),
        ("ir,AmbientLight,ambient_temp", ["ir", "ambient", None]),
        ("ppg_amb,ppg_red", ["ambient", "red"]),
        ("ppg,Ambient light (lux),ambient [°C],ambient_lux", ["ppg", None, None, None]),
        ("LEDC1,LEDC2,LEDC3", ["ir", "red", None]),
        ("PPG_Rate,PPG_Clean,PPG_Raw,PPG_Quality", [None, None, "ppg", None]),
        ("ir_led_current,PULSE_BPM,Pleth,PI,hr", [None, None, "ppg", None, None]),
        ("ECG,adc0,Resp", [None, "ppg", None]),
    ],
)
def test_channels_come_from_names(read_lines, header, channels):
    result = read_lines([header, *[",".join(str(1000 + n) for n in range(len(channels)))] * 20], 50)
    found = dict(zip(result.channels, result.samples[0], strict=True))
    assert found == {name: 1000 + n for n, name in enumerate(channels) if name}


def test_a_requested_column_replaces_the_named_ones(read_lines):
    lines = with_columns("ppg,Aux 1 (V),red", 7, 8)
    for wanted in ("Aux 1 (V)", "aux_1", "3"):
        result = read_lines(lines, green=wanted)
        assert result.channels == ("green",)
        assert (result.green == 7).all()


@pytest.mark.parametrize("cell", ["", "NaN", "n/a", "inf", "#DIV/0!", "oops"])
@pytest.mark.parametrize("row", [1, 300])
def test_a_bad_cell_is_one_lost_sample(read_lines, caplog, cell, row):
    lines = ["ir,red", *(f"{value},{value}" for value in VALUES)]
    lines[1 + row] = f"{cell},{VALUES[row]}"
    result = read_lines(lines, 50)
    assert np.flatnonzero(np.isnan(result.ir)).tolist() == [row]
    np.testing.assert_allclose(result.red, WAVE)
    assert ("not a number" in caplog.text) == (cell == "oops")


@pytest.mark.parametrize("lost", ["", '""', "nan"])
def test_a_run_of_empty_rows_is_a_gap_if_nothing_else_tells_the_time(read_lines, lost):
    result = read_lines([*VALUES[:250], *[lost] * 50, *VALUES[300:], *[""] * 9], 50)
    np.testing.assert_allclose(result.ppg, np.where((TIMES_S >= 5) & (TIMES_S < 6), np.nan, WAVE))


def test_ragged_rows(read_lines):
    lines = with_columns("ppg,spare", 1)
    lines[250] = ",".join(ROWS[249])
    lines[260] += ",2,3"
    lines[270] = ROWS[269][0]
    np.testing.assert_allclose(read_lines(lines).ppg, np.where(np.arange(400) == 269, np.nan, WAVE))


def test_rows_marked_invalid_by_a_galaxy_watch_are_lost(read_lines):
    lines = with_columns("ppg,status", 0)
    lines[10] = lines[10][:-1] + "-999"
    assert np.flatnonzero(np.isnan(read_lines(lines).ppg)).tolist() == [9]


@pytest.mark.parametrize(
    ("names", "cells"),
    [
        ("ax,ay,az", (0, -0.6, 0.8)),
        ("X [mg],Y [mg],Z [mg]", (0, -600, 800)),
        ("ACCX,ACCY,ACCZ", (0, -600, 800)),
        ("Accel_LN_X,Accel_LN_Y,Accel_LN_Z", (0, -5.884, 7.845)),
        ("x,y,z", (0, -38.4, 51.2)),
        ("acc_x,acc_y,acc_z", (0, -9830, 13107)),
        ("accelx,accely,accelz", (0, 65536 - 600, 800)),
        ("accelx,accely,accelz", (0, 65.536 - 0.6, 0.8)),
    ],
)
def test_acceleration_is_in_g(read_lines, names, cells):
    result = read_lines(with_columns(f"ppg,{names}", *cells))
    np.testing.assert_allclose(result.samples[:, 1:], [[0, -0.6, 0.8]] * 400, atol=1e-3)


def test_acceleration_of_unknown_unit_is_left_out(read_lines, caplog):
    assert read_lines(with_columns("ppg,ax,ay,az", 32000, 32500, 31000)).channels == ("ppg",)
    assert "acceleration is not used" in caplog.text


def test_a_we_be_export(read_lines, caplog):
    header = "timestamp,temperature,grn_count,grn2Cnt,irCnt,redCnt,accelx,accely,accelz,heart_rate_estim,eda"
    rows = [
        f"{1700000000 + n // 25},31.5,{value},2,3,4,0,0,1,72,0"
        if n % 25 == 0
        else f",,{value},2,3,4,0,0,1,,0"
        for n, value in enumerate(VALUES)
    ]
    result = read_lines(["Jane Doe,0a1e6c13", "", header, *rows])
    assert (result.rate_hz, result.start_utc.timestamp()) == (25, 1700000000)
    np.testing.assert_allclose(result.samples, [[value, 2, 3, 4, 0, 0, 1] for value in WAVE])
    assert not caplog.text


def test_opensignals_names_the_sensor_of_each_channel(read_lines):
    settings = '{"x": {"sensor": ["EDA", "BVP"], "column": ["nSeq", "I1", "A1", "A2"], "sampling rate": 100}}'
    rows = [f"{n % 16}\t0\t5\t{value}\t" for n, value in enumerate(VALUES)]
    result = read_lines(["# OpenSignals Text File Format", f"# {settings}", "# EndOfHeader", *rows])
    assert result.rate_hz == 100
    np.testing.assert_allclose(result.ppg, WAVE)


def test_acceleration_in_a_sibling_file_is_aligned(read, tmp_path, caplog):
    (tmp_path / "BVP.csv").write_text("\n".join(["1700000000.0", "50.0", *VALUES]))
    rows = ["32.0, 32.0, 32.0", *(f"{n / 32},0,64" for n in range(320))]
    (tmp_path / "ACC.csv").write_text("\n".join(["1700000002.0, 1700000002.0, 1700000002.0", *rows]))
    result = read(tmp_path / "BVP.csv")
    np.testing.assert_allclose(result.ppg, WAVE)
    np.testing.assert_allclose(64 * result.acc_x, np.where(TIMES_S < 2, np.nan, TIMES_S - 2), atol=1e-9)

    (tmp_path / "ACC.csv").write_text("\n".join(["1600000000.0, 1600000000.0, 1600000000.0", *rows]))
    assert read(tmp_path / "BVP.csv").channels == ("ppg",)
    assert "ACC.csv is not used" in caplog.text


RATES_BPM = [f"{72 + 6 * np.sin(n / 90):.0f}" for n in range(900)]


@pytest.mark.parametrize(
    ("lines", "rate_hz"),
    [
        (["hr", *RATES_BPM], 100),
        (["hr", *RATES_BPM], None),
        (RATES_BPM, None),
        (["Heart rate (bpm)", *RATES_BPM], 100),
        (["time,value", *(f"{n},{bpm}" for n, bpm in enumerate(RATES_BPM))], None),
        (["time,value", *(f"{1700000000 + n},{bpm}" for n, bpm in enumerate(RATES_BPM))], 100),
        (["time,ppg", *(f"{0.8 * n},{bpm}" for n, bpm in enumerate(RATES_BPM))], None),
    ],
)
def test_a_series_of_heart_rates_is_named_as_such(read_lines, lines, rate_hz):
    with pytest.raises(InputError, match=r"heart rates \(bpm\)"):
        read_lines(lines, rate_hz)


@pytest.mark.parametrize(("header", "columns"), [([], {}), (["ppg"], {}), (["hr"], {"ppg": "hr"})])
def test_rates_passed_off_as_a_wave_get_a_warning(read_lines, caplog, header, columns):
    read_lines([*header, *RATES_BPM], 100, **columns)
    assert "heart rates (bpm)" in caplog.text


def test_a_wave_as_small_as_a_heart_rate_is_read(read_lines, caplog):
    np.testing.assert_allclose(read_lines(["pulse", *map(str, WAVE / 10)], 50).ppg, WAVE / 10)
    assert not caplog.text


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        ([], {}, "is empty"),
        (["time,ppg"], {}, "no rows of samples"),
        (["words"] * 30_000, {}, "first 20,000 lines"),
        (["1," * 600_000], {}, "line of over 1,000,000"),
        (["1," * 2000] * 2, {}, "over 1000 columns"),
        (['{"t": 1, "ppg": 2}'] * 9, {}, "JSON"),
        (["\0".join("time,ppg")], {}, "not UTF-8"),
        (["id,ppg", '1,"[1, 2, 3, 4, 5, 6, 7]"'], {}, "a list in each cell"),
        (VALUES, {}, "give --rate HZ"),
        (VALUES, {"rate_hz": 5}, "from 10 to 2000"),
        (["time_s,ppg", *(f"{n / 5000},{v}" for n, v in enumerate(VALUES))], {}, "5000 Hz"),
        (["a,b", *["4,5"] * 9], {"rate_hz": 50}, "among 1 a, 2 b; give --channel ppg=COLUMN"),
        (with_columns("ecg"), {}, "--channel ppg=COLUMN"),
        (with_columns("x,y,z", 0, 1), {}, "acceleration but no pulse"),
        (TIMED, {"ppg": "9"}, "no column '9'; the columns are 1 time, 2 ppg"),
        (TIMED, {"blue": "2"}, "unknown name 'blue'"),
    ],
)
def test_what_cannot_be_read_gets_one_line_that_says_why(read_lines, lines, options, message):
    with pytest.raises(InputError, match=message) as caught:
        read_lines(lines, **options)
    assert "\n" not in str(caught.value)


def test_a_missing_file(read, tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read(tmp_path / "absent.csv")


NUMBERS = ["0", "1", "2", "-1", "1e300", "nan", "inf", "1,5", "1700000000", "1:02"]
CELLS = st.sampled_from([*VALUES[:3], *NUMBERS, "time", "ppg", "x", '"', "#", ",", ";", "", " "])


@given(
    rows=st.lists(st.lists(CELLS, max_size=4), max_size=12),
    position=st.sampled_from([0, 1, 30, 401, None]),
    rate_hz=st.sampled_from([None, 50]),
)
def test_junk_gives_samples_or_a_message(read_lines, rows, position, rate_hz):
    junk = list(map(",".join, rows))
    try:
        result = read_lines(junk if position is None else TIMED[:position] + junk + TIMED[position:], rate_hz)
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert 20 <= result.rate_hz <= 2000
        assert not np.isinf(result.samples).any()


def test_gzip_on_disk_and_on_standard_input(read, pipe, tmp_path):
    packed = gzip.compress("\n".join(TIMED).encode())
    path = tmp_path / "table.csv.gz"
    path.write_bytes(packed)
    pipe(packed)
    np.testing.assert_allclose(read(path).ppg, WAVE)
    np.testing.assert_allclose(read("-").ppg, WAVE)
    path.write_bytes(packed[:-200])
    with pytest.raises(InputError, match="cut-off gzip"):
        read(path)


def test_a_live_pipe_is_passed_on_within_seconds(pipe):
    line_bytes = len("000000,1000\n")
    trickle = pipe("".join(f"{10 * n:06},{1000 + n % 7 * 9}\n" for n in range(3000)).encode(), line_bytes)
    source = open_file("-")
    assert source.fraction_read is None
    given_s = 0.0
    for block in source.blocks:
        given_s += len(block) / 100
        sent_s = 30 - len(trickle.rest) / line_bytes / 100
        assert sent_s - given_s < 3 or sent_s < 7  # by when the rate is measured
    assert given_s == pytest.approx(30)


def test_memory_does_not_grow_with_length_or_pauses(tmp_path):
    def peak_bytes(rows):
        path = tmp_path / "long.csv"
        path.write_text(
            "time,ppg\n" + "".join(f"{10 * n + rows * 50 * (n > 999)},{n % 90}\n" for n in range(rows))
        )
        tracemalloc.start()
        source = open_file(path)
        fractions = [source.fraction_read() for _ in source.blocks]
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert fractions == sorted(fractions)
        assert fractions[0] < fractions[-1] == 1
        return peak

    assert peak_bytes(300_000) < 1.2 * peak_bytes(60_000)


def test_reading_imports_nothing_heavy(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("\n".join(TIMED))
    code = "import sys, edge_ppg.io.files as f; list(f.open_file(sys.argv[1]).blocks); print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", code, path], capture_output=True, text=True, check=True
    ).stdout
    assert not {"pandas", "scipy.signal", "edge_ppg.io.files.edf"} & set(modules.split())
