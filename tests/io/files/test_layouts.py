"""Layouts of particular devices, and files in which something has to be guessed."""

import json
import logging

import numpy as np
import pytest

from edge_ppg import InputError, analyse
from edge_ppg.io.files import open_file
from tests.io.files.signals import (
    BREATH,
    GREEN,
    IR,
    NOISE,
    OTHER_WEARER,
    RED,
    TIMES_S,
    UNIX_S,
    clock_times,
    lines,
    write,
)

ROWS = np.arange(len(GREEN))
BIOPAC = ["a.acq", "20 msec/sample", "2 channels", "RSP100C", "Volts", "PPG100C", "Volts"]
LAYOUTS = {
    "Siemens ticks": [
        *("SampleTime  = 8", "", "ACQ_TIME_TICS  CHANNEL  VALUE  SIGNAL", ""),
        *lines("  {}  PULS  {:.0f} {}", 14400000 + 8 * ROWS, GREEN, np.where(ROWS % 40, "", " PULS_TRIGGER")),
    ],
    "Biopac": [*BIOPAC, "CH1\tCH2\t", "1000\t1000\t", *lines("{}\t{}\t", BREATH, GREEN)],
    "Biopac in minutes": [
        *BIOPAC,
        *("min\tCH1\tCH2\t", "\t1000\t1000\t"),
        *lines("{:.4g}\t{}\t{}\t", TIMES_S / 60, BREATH, GREEN),
    ],
    "Bangle.js": ["Time,HRM_r,PPG_r,PPG_o", *lines("{},1,{},{}", 1000 * UNIX_S + 20 * ROWS, GREEN, NOISE)],
    "Shimmer": [
        *(
            '"sep=\t"',
            "S_Timestamp_Unix_CAL\tS_PPG_A13_CAL\tS_PPG_IBI_CAL\tS_PPGtoHR_CAL\t",
            "ms\tmV\tms\tBPM\t",
        ),
        *lines("{}\t{}\t-1\t-1\t", 1000 * UNIX_S + 20 * ROWS, GREEN),
    ],
    "a board's clock": ["EDA,PPG,arduino_ts", *lines("5,{},{}", GREEN, 2e6 + 20 * ROWS)],
    "a clock of any name": ["PPG,board", *lines("{},{}", GREEN, 2e6 + 20 * ROWS)],
    "Muse": ["timestamps,PPG1,PPG2", *lines("{},{},{}", UNIX_S + TIMES_S, NOISE, GREEN)],
    "unnamed columns": lines("{},{},{},{},{}", TIMES_S, BREATH, ROWS % 40 // 39, GREEN, NOISE),
    "beside an ECG": lines(
        "{},{:.3f},{}", TIMES_S, np.exp(-(((TIMES_S % (60 / 72) - 0.1) / 0.02) ** 2)), GREEN
    ),
    "serial monitor": lines("{} -> {:.0f},{:.0f}", clock_times(TIMES_S), GREEN, NOISE),
    "PlatformIO": lines("{} > {:.0f}", clock_times(TIMES_S), GREEN),
    "terminal": lines("[2024-05-01 {}] ppg:{:.0f}", clock_times(TIMES_S), GREEN),
    "sketch": lines("{} -> IR={:.0f}, BPM=71.20, Avg BPM=70 No finger?", clock_times(TIMES_S), GREEN),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_layout_needs_no_options(read_lines, name):
    result = read_lines(LAYOUTS[name])
    assert result.rate_hz == 50
    np.testing.assert_allclose(result.samples, GREEN[:, None])


@pytest.mark.parametrize("name", ["scan.puls", "scan.txt"])
def test_a_siemens_line_loses_its_markers_and_takes_its_rate_from_the_footer(read, tmp_path, name):
    wave = GREEN - GREEN.min()
    body = " ".join(f"{value:.0f}" + " 5000 6000" * (row % 40 == 7) for row, value in enumerate(wave))
    footer = ["ECG  Freq Per: 0 0", "LogStartMDHTime:  86390000", "LogStopMDHTime:   10020", "6003"]
    result = read(write(tmp_path / name, f"1 2 40 280 5002 LOGVERSION 102 6002 {body} 5003", footer))
    assert result.rate_hz == 50
    np.testing.assert_array_equal(result.ppg, wave)


@pytest.mark.parametrize("sidecar", ["sub-1/func/sub-1_task-a_physio.json", "task-a_physio.json"])
def test_a_bids_sidecar_names_the_columns_and_the_rate(read, tmp_path, sidecar):
    path = write(tmp_path / "sub-1/func/sub-1_task-a_physio.tsv", lines("{}\t{}", OTHER_WEARER, GREEN))
    write(tmp_path / "task-b_physio.json", "not this one")
    write(tmp_path / sidecar, json.dumps({"Columns": ["other", "cardiac"], "SamplingFrequency": 50}))
    np.testing.assert_array_equal(read(path).ppg, GREEN)
    write(tmp_path / sidecar, json.dumps({"Columns": ["cardiac"]}))
    with pytest.raises(InputError, match="names 1 columns"):
        read(path)


@pytest.mark.parametrize("first", [6, 64, 120])
def test_a_sample_under_a_start_time_is_no_rate(read_lines, first):
    wave = ((GREEN - GREEN[0]) / 100).round() + first + 30 * (TIMES_S > 0.5)
    table = [f"{UNIX_S},", *lines("{:.0f},", np.maximum(wave, 1))]
    result = read_lines(table, 50)
    assert (result.rate_hz, len(result.ppg), result.start_utc.timestamp()) == (50, len(wave), UNIX_S)
    with pytest.raises(InputError, match="--rate"):
        read_lines(table)


def test_an_empaticas_rate_outweighs_the_users_but_a_guessed_one_does_not(read_lines, caplog):
    assert read_lines([f"{UNIX_S}.000000", "64.000000", *lines("{:.2f}", GREEN)], 50).rate_hz == 64
    assert read_lines([str(UNIX_S), "120", *lines("{:.0f}", GREEN)], 50).rate_hz == 50
    assert len(caplog.records) == 2


def test_a_given_rate_outweighs_a_guessed_unit_and_the_ticks_still_show_gaps(read_lines, caplog):
    kept = (TIMES_S < 10) | (TIMES_S >= 12)
    rows = lines("{},{}", 8 * ROWS[kept], GREEN[kept])
    with caplog.at_level(logging.INFO):
        assert read_lines(["time,ppg", *rows]).rate_hz == 125
    assert "taken as ms" in caplog.text
    for header in "time,ppg", "ticks,ppg":
        np.testing.assert_allclose(read_lines([header, *rows], 50).ppg, np.where(kept, GREEN, np.nan))
    assert "but --rate 50 is used" in caplog.text
    with pytest.raises(InputError, match=r"ticks of an unknown length.*--rate"):
        read_lines(["ticks,ppg", *rows])


def test_unnamed_columns_that_disagree_are_refused_and_a_choice_is_never_silent(read_lines, caplog):
    with pytest.raises(InputError, match="--channel ppg=COLUMN"):
        read_lines(lines("{},{}", GREEN, OTHER_WEARER), 50)
    assert read_lines(lines("{},{}", RED, IR), 50).channels == ("ppg",)
    assert "the pulse is read from column" in caplog.text


def test_the_sensor_is_not_blamed_while_another_column_holds_a_pulse(read_lines, caplog):
    read_lines(["green,aux", *lines("{},{}", NOISE, GREEN)], 50)
    assert "column 2 'aux' seems to hold one; to read it, give --channel ppg=2" in caplog.text


@pytest.mark.parametrize("run", [1, 25])
@pytest.mark.parametrize("stamp", ["", "{},"])
def test_rows_of_leds_are_separated(read_lines, run, stamp):
    both = [
        lines(f"{stamp or '{!s:.0}'}{name},{{}}", TIMES_S, wave) for name, wave in [("Red", RED), ("IR", IR)]
    ]
    rows = [row for first in ROWS[::run] for own in both for row in own[first : first + run]]
    result = read_lines(["time," * bool(stamp) + "led,value", *rows], 50)
    np.testing.assert_allclose(result.samples, np.column_stack([IR, RED]))


@pytest.mark.parametrize(("column", "run"), [("device", 1), ("device", 500), ("x7", 1), ("x7", 20)])
@pytest.mark.parametrize("keys", [("A", "B"), ("1", "2")])
def test_rows_of_two_wearers_are_refused_or_chosen(read_lines, column, run, keys):
    both = [
        lines(f"{{}},{{}},{key}", TIMES_S, wave)
        for key, wave in zip(keys, [GREEN, OTHER_WEARER], strict=True)
    ]
    table = [f"time,ppg,{column}", *(row for at in ROWS[::run] for own in both for row in own[at : at + run])]
    with pytest.raises(InputError, match=rf"column 3 '{column}'; give --channel only=VALUE"):
        read_lines(table)
    np.testing.assert_allclose(read_lines(table, only=keys[1]).ppg, OTHER_WEARER)
    with pytest.raises(InputError, match="no row has 'C'"):
        read_lines(table, only="C")


@pytest.mark.parametrize("template", [">red:{}\n>ir:{}", "Red Value: {} | IR Value: {}", "RED,{}\nir.,{}"])
def test_a_sketchs_leds_are_both_read(read_lines, template):
    np.testing.assert_allclose(read_lines(lines(template, RED, IR), 50).samples, np.column_stack([IR, RED]))


def test_flags_and_labels_are_not_wearers(read_lines, caplog):
    flags = np.diff(GREEN, prepend=GREEN[0]) < -100, np.where(TIMES_S < 2, "sit", "walk"), ROWS % 4
    result = read_lines(
        ["time,ppg,beat,task,slot,device", *lines("{},{},{:d},{},{},A", TIMES_S, GREEN, *flags)]
    )
    np.testing.assert_allclose(result.ppg, GREEN)
    assert not caplog.text


def test_leds_that_alternate_without_a_name_are_refused(read_lines):
    with pytest.raises(InputError, match="alternates between signals"):
        read_lines(lines("{}\n{}", RED, IR), 50)


@pytest.mark.parametrize("template", ["{:.3f},{:.3f}", "{:.2f},{:.0f}"])
def test_decimal_commas_between_commas_are_refused(read_lines, template):
    with pytest.raises(InputError, match="decimal commas"):
        read_lines(["time,ppg", *(row.replace(".", ",") for row in lines(template, TIMES_S, GREEN / 7))])


@pytest.mark.parametrize("junk", [b"\xff\xfe\x00\x80\x81\n", b"\xf8\xe0\n\x00\x00\x00\r\n\xfe\xfe3\n"])
def test_junk_at_the_start_of_a_pipe_is_skipped(read, pipe, junk):
    pipe(junk + "\n".join(lines("red={:.0f}, ir={:.0f}", RED, IR)).encode())
    np.testing.assert_array_equal(read("-", 50).red, RED)


def test_a_converted_file_keeps_its_reference(tmp_path):
    cells = np.where(TIMES_S < 5, ",", "97,71")
    header = "time_s,green,reference_spo2_pct,reference_pulse_bpm"
    source = open_file(write(tmp_path / "a.csv", header, lines("{},{},{}", TIMES_S, GREEN, cells)))
    assert np.concatenate(list(source.blocks)).shape == (len(GREEN), 1)
    assert [source.reference_at(time_s) for time_s in (5, 6, 20)] == [(None, None), (97, 71), (97, 71)]


@pytest.mark.parametrize(
    ("name", "rate_hz", "pulse_bpm"),
    [
        ("mri_ticks_PULS.log", None, 65.9),
        ("mri_ticks_PULS.log", 200, 65.9),
        ("mri_one_line.puls", None, 85),
        ("sub-01_task-rest_physio.tsv.gz", None, 65.9),
        ("start_time_then_samples.csv", 50, 71.9),
        ("start_time_then_samples_8bit.csv", 50, 71.9),
        ("board_clock_arduino_ts.csv", None, 74.3),
        ("biopac_no_time.txt", None, 70.5),
        ("biopac_millisec.txt", None, 70.5),
        ("muse_lsl_PPG.csv", None, 67.9),
        ("watch_offset_column.csv", None, 65.9),
        ("ide_stamps_red_ir.txt", None, 71.9),
        ("ide_stamps_two.txt", None, 71.9),
        ("serial_ir_bpm.txt", 25, 71.9),
        ("embraceplus/bvp.csv", None, 125.1),
        ("long_nostamp.csv.gz", 100, 70),
    ],
)
def test_files_that_were_once_misread(data_dir, name, rate_hz, pulse_bpm):
    result = analyse(data_dir / "faults" / name, rate_hz, without=["forecast"])
    assert result.summary()["heart_rate_bpm"] == pytest.approx(pulse_bpm, abs=2)


def test_a_shimmer_export_with_a_row_of_units(read, data_dir):
    """Its signal is a pure sine, so the samples are checked and not what the monitor makes of them."""
    result = read(data_dir / "faults/shimmer_gsr.csv")
    assert (result.rate_hz, result.channels) == (128, ("ppg",))
    np.testing.assert_allclose(result.ppg, 1400 + 40 * np.sin(2 * np.pi * 1.2 * result.times_s), atol=0.01)
