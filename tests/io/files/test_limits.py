"""A small file that claims too much is refused before it gives much."""

import gzip

import numpy as np
import pytest

from edge_ppg.errors import InputError
from edge_ppg.io.files import open_file
from tests.io.files.signals import GREEN, TIMES_S, UNIX_S, lines, write


def assert_refused_early(path, message, rate_hz=None):
    rows = 0
    with pytest.raises(InputError, match=message):
        for block in open_file(path, rate_hz).blocks:
            rows += len(block)
            assert rows < 20_000


@pytest.mark.parametrize("rows_between", [10, 1000])
def test_many_pauses_of_just_under_a_day(tmp_path, rows_between):
    parts = [
        lines("{},{}", UNIX_S + 86000 * day + TIMES_S, GREEN)[: rows_between if day else None]
        for day in range(40)
    ]
    assert_refused_early(write(tmp_path / "a.csv", "time,ppg", *parts), "pauses add up")


@pytest.mark.parametrize("blank", [b"\n", b" ,\r\n"])
def test_endless_blank_lines(tmp_path, blank):
    samples = gzip.compress("\n".join(lines("{}", GREEN)).encode())
    (path := tmp_path / "a.csv.gz").write_bytes(samples + gzip.compress(blank * 1_000_000) * 1000)
    assert_refused_early(path, "blank lines", 50)


@pytest.mark.parametrize(
    ("segments", "message"),
    [
        (["a 1000", "~ 99999999999"], "empty segment"),
        (["a 99999999999"], "jump ahead"),
        (["a 1000", *["~ 4000000"] * 50], "pauses add up"),
        (["a 1000", f"~ {10**400}"], "not a valid WFDB header"),
    ],
)
def test_wfdb_segments_that_hold_nothing(tmp_path, segments, message):
    (tmp_path / "a.dat").write_bytes(bytes(2000))
    write(tmp_path / "a.hea", "a 1 50 1000", "a.dat 16 1 16 0 0 0 0 PLETH")
    assert_refused_early(write(tmp_path / "m.hea", f"m/{len(segments)} 1 50", segments), message)


@pytest.mark.parametrize("storage", [f"a.dat 16+{10**19}", "a\0.dat 16"])
def test_a_wfdb_signal_that_no_file_can_hold(tmp_path, storage):
    (tmp_path / "a.dat").write_bytes(bytes(2000))
    header = write(tmp_path / "a.hea", "a 1 50", f"{storage} 1 16 0 0 0 0 PLETH")
    assert_refused_early(header, "not a valid WFDB header")


def test_stamps_too_large_to_tell_rows_apart(tmp_path):
    rows = lines("{},{}", 17 * 10**18 + 20 * np.arange(1000, dtype=object), GREEN)[:397]
    rows[85] = f"{17 * 10**25},1"
    assert_refused_early(write(tmp_path / "a.csv", "time_ms,ppg", rows), "time=none")


def test_a_very_wide_table_has_only_its_first_columns_judged(tmp_path):
    rows = [",".join(map(str, row)) for row in np.random.default_rng(0).integers(0, 9, (6, 900))]
    assert_refused_early(write(tmp_path / "a.csv", rows), "--channel", 50)
