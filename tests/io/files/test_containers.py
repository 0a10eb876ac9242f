import subprocess
import sys
import zipfile
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from edge_ppg.errors import InputError, MissingExtraError
from edge_ppg.io.files import streams
from tests.io.files.signals import AXES_G, BREATH, GREEN, IR, NOISE, RED, TIMES_S, UNIX_S, lines, write

START = datetime.fromtimestamp(UNIX_S, UTC)


def zipped(folder, path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in folder.rglob("*.*"):
            archive.write(file, file.relative_to(folder))
    return path


@pytest.mark.parametrize("inner", ["", "S1/"])
def test_a_session_opens_as_a_folder_or_a_zip(read, tmp_path, caplog, inner):
    session = tmp_path / "session"
    write(session / inner / "BVP.csv", f"{UNIX_S}.000000", "50.000000", lines("{}", GREEN))
    write(
        session / inner / "ACC.csv",
        f"{UNIX_S}, {UNIX_S}, {UNIX_S}",
        "50, 50, 50",
        lines("{},{},{}", *64 * AXES_G.T),
    )
    for name in "HR.csv", "EDA.csv", "tags.csv", "info.txt", "__MACOSX/._BVP.csv":
        write(session / inner / name, "1")
    archive = zipped(session, tmp_path / "a.zip")
    for path in session, archive, archive / inner / "BVP.csv":
        result = read(path)
        np.testing.assert_allclose(result.samples, np.column_stack([GREEN, AXES_G]))
        assert (result.start_utc, result.fraction_read()) == (START, 1)
    assert not caplog.text


def test_an_archive_of_several_recordings_names_them(read, tmp_path):
    for name in "ab":
        write(tmp_path / f"in/{name}/log.csv", "ppg", lines("{}", GREEN))
    archive = zipped(tmp_path / "in", tmp_path / "a.zip")
    with pytest.raises(InputError, match=r"several recordings: [ab]/log.csv, [ab]/log.csv"):
        read(archive)
    with pytest.raises(InputError, match=r"c\.csv"):
        read(archive / "c.csv")


@pytest.mark.parametrize(
    ("variables", "rate_hz"),
    [
        ({"ppg": GREEN, "Fs": 50, "heart_rate": 72, "note": "x", "beats": [1, 2]}, None),
        ({"data": {"pleth": GREEN[:, None], "t": TIMES_S, "ecg": np.zeros(5000)}}, None),
        ({"sig": np.array([NOISE, GREEN])}, 50),
        (
            {"data": np.c_[BREATH, GREEN], "labels": ["RSP100C", "PPG100C"], "isi": 20, "isi_units": "ms"},
            None,
        ),
    ],
)
def test_matlab_variables(read, tmp_path, variables, rate_hz):
    savemat(tmp_path / "a.mat", variables, do_compression=True)
    result = read(tmp_path / "a.mat", rate_hz)
    assert result.rate_hz == 50
    np.testing.assert_allclose(result.samples, GREEN[:, None])


def test_numpy_files(read, tmp_path):
    np.savez(tmp_path / "a.npz", red=RED, ir=IR, acc=AXES_G, sample_rate=50)
    np.testing.assert_allclose(read(tmp_path / "a.npz").samples, np.column_stack([IR, RED, AXES_G]))
    for array in np.c_[TIMES_S, GREEN], np.rec.fromarrays([GREEN, TIMES_S], names="ppg,time"):
        np.save(tmp_path / "a.npy", array)
        np.testing.assert_allclose(read(tmp_path / "a.npy").ppg, GREEN)
    np.save(tmp_path / "a.npy", np.array([{"code": "could run"}]))
    with pytest.raises(InputError, match="not a readable NumPy file"):
        read(tmp_path / "a.npy")


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_parquet_times_give_the_clock(read, tmp_path, zone):
    times = pd.to_datetime(UNIX_S, unit="s", utc=True).tz_convert(zone) + pd.to_timedelta(TIMES_S, "s")
    pd.DataFrame({"ppg": GREEN, "who": "A"}, index=times).to_parquet(tmp_path / "a.parquet")
    result = read(tmp_path / "a.parquet")
    assert result.start_utc == (START if zone else None)
    np.testing.assert_allclose(result.ppg, GREEN)


def test_a_workbook_is_read_from_the_sheet_with_the_pulse(read, tmp_path):
    times = pd.Timestamp("2024-06-01 23:59:50") + pd.to_timedelta(TIMES_S, "s")
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"age": [40]}).to_excel(book, sheet_name="About")
        pd.DataFrame({"When": times, "Pleth": GREEN}).to_excel(
            book, sheet_name="Data", startrow=2, startcol=1
        )
    np.testing.assert_allclose(read(tmp_path / "a.xlsx").ppg, GREEN)


@pytest.mark.parametrize("suffix", ["zip", "xlsx", "parquet", "mat", "npy", "npz", "puls"])
def test_a_damaged_container_gets_one_line(read, tmp_path, suffix):
    (path := tmp_path / f"a.{suffix}").write_bytes(b"PK\3\4" + bytes(range(256)))
    with pytest.raises(InputError, match=rf"^a\.{suffix} is not a[^\n]*$"):
        read(path, 50)


def test_a_parquet_file_with_a_damaged_page_gets_one_line(read, tmp_path):
    data = pd.DataFrame({"ppg": GREEN}).to_parquet()
    (tmp_path / "a.parquet").write_bytes(data[:4] + b"\xff" * 20 + data[24:])
    with pytest.raises(InputError, match=r"^a\.parquet is not a[^\n]*$"):
        read(tmp_path / "a.parquet", 50)


@pytest.mark.parametrize(("suffix", "module"), [("xlsx", "openpyxl"), ("parquet", "pyarrow.parquet")])
def test_a_missing_library_names_the_extra(read, tmp_path, monkeypatch, suffix, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(MissingExtraError, match="formats"):
        read(write(tmp_path / f"a.{suffix}", "x"))


def test_what_is_read_whole_has_a_limit_on_its_unpacked_size(read, tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "MAX_WHOLE_BYTES", 100_000)
    zeros = {"ppg": np.zeros(50_000)}
    np.savez_compressed(tmp_path / "a.npz", **zeros)
    np.save(tmp_path / "a.npy", zeros["ppg"])
    savemat(tmp_path / "a.mat", zeros, do_compression=True)
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="read whole"):
            read(path, 50)


NAMES = {
    "pulse": ["ppg", "PLETH", "Green (a.u.)", "value", "ch3"],
    "noise": ["ambient", "ppg_0", "ch1", "eda"],
}
CLOCKS = {
    "time": TIMES_S,
    "millis": 7000 + 1000 * TIMES_S,
    "ticks": 32768 * TIMES_S,
    "board_ts": 1e6 * (UNIX_S + TIMES_S),
    "when": [f"2024-06-01T12:00:{time_s:06.3f}" for time_s in TIMES_S],
    "sample": np.arange(len(TIMES_S)),
}
WRITERS = {
    "csv": lambda frame, path, named: frame.to_csv(path, index=False, header=named),
    "txt.gz": lambda frame, path, named: frame.to_csv(path, sep=";", decimal=",", header=named),
    "tsv": lambda frame, path, named: frame.to_csv(path, sep="\t", index=False, header=named),
    "dat": lambda frame, path, named: frame.to_csv(path, sep=" ", index=False, header=named),
    "log": lambda frame, path, named: write(
        path, lines(", ".join(f"{name}={{}}" for name in frame), *frame.T.values)
    ),
    "zip": lambda frame, path, named: frame.to_csv(path, index=False, header=named),
    "parquet": lambda frame, path, named: frame.to_parquet(path),
    "xlsx": lambda frame, path, named: frame.to_excel(path, index=False, header=named),
    "npz": lambda frame, path, named: np.savez(path, **{name: frame[name].tolist() for name in frame}),
    "mat": lambda frame, path, named: savemat(path, {name: frame[name].tolist() for name in frame}),
}


@settings(derandomize=True, max_examples=120, deadline=None)
@given(
    names=st.fixed_dictionaries(
        {"pulse": st.sampled_from(NAMES["pulse"])}, optional={"noise": st.sampled_from(NAMES["noise"])}
    ),
    clock=st.sampled_from([None, *CLOCKS]),
    extras=st.sets(st.sampled_from(["resp", "trigger", "subject"])),
    order=st.randoms(use_true_random=False),
    suffix=st.sampled_from(list(WRITERS)),
    named=st.booleans(),
    rate_hz=st.sampled_from([None, 50]),
)
def test_any_layout_gives_the_same_samples_or_a_refusal(
    read, tmp_path_factory, names, clock, extras, order, suffix, named, rate_hz
):
    """Readings depend on nothing but the samples and their rate."""
    others = {"resp": BREATH, "trigger": (TIMES_S % 1 < 0.1) * 1, "subject": np.full(len(GREEN), 7)}
    columns = [(name, {"pulse": GREEN, "noise": NOISE}[kind]) for kind, name in names.items()]
    columns += [(name, others[name]) for name in sorted(extras)] + ([(clock, CLOCKS[clock])] if clock else [])
    order.shuffle(columns)
    path = tmp_path_factory.mktemp("layout") / f"table.{suffix}"
    # Ticks without their name look like any other unit, and only a rate can tell.
    WRITERS[suffix](pd.DataFrame(dict(columns)), path, named or (clock == "ticks" and not rate_hz))
    try:
        result = read(path, rate_hz)
    except InputError as error:
        assert not (rate_hz and named and names["pulse"] == "ppg" and suffix != "log"), error
    else:
        assert result.rate_hz == 50
        np.testing.assert_allclose(result.samples[:, 0], GREEN, atol=0.5)


def test_reading_text_imports_no_library_of_a_container(tmp_path):
    code = "import sys, edge_ppg.io.files as f; f.open_file(sys.argv[1], 50); print(*sys.modules)"
    path = write(tmp_path / "a.csv", lines("{}", GREEN))
    modules = subprocess.check_output([sys.executable, "-c", code, path], text=True).split()
    assert not {"openpyxl", "pyarrow", "scipy.io"} & set(modules)
