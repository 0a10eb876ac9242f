import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_ppg.errors import InputError

PULSE = np.arange(-500, 500).reshape(10, 100)


def edf(signals, sample_bytes=2, onsets_s=None, records=10):
    """`signals` maps "label/unit" to digital values, a row per 1 s record. Physical is 5 + digital / 10."""
    data = {
        name: [b"".join(int(n).to_bytes(sample_bytes, "little", signed=True) for n in row) for row in rows]
        for name, rows in signals.items()
    }
    if onsets_s:
        data["EDF Annotations"] = [f"+{onset_s}\x14\x14".encode().ljust(24, b"\0") for onset_s in onsets_s]
    count = len(data)
    fields = [
        (["0" if sample_bytes == 2 else "\xffBIOSEMI"], 8),
        (["X", "X"], 80),
        (["01.01.24", "00.00.00", 256 * (count + 1)], 8),
        (["EDF+D" if onsets_s else ""], 44),
        ([records, 1], 8),
        ([count], 4),
        ([name.partition("/")[0] for name in data], 16),
        ([""] * count, 80),
        ([name.partition("/")[2] for name in data], 8),
        *(([limit] * count, 8) for limit in (-2995, 3005, -30000, 30000)),
        ([""] * count, 80),
        ([len(rows[0]) // sample_bytes for rows in data.values()], 8),
        ([""] * count, 32),
    ]
    header = "".join(str(cell).ljust(size) for cells, size in fields for cell in cells)
    return header.encode("latin-1") + b"".join(map(b"".join, zip(*data.values(), strict=True)))


@pytest.fixture(scope="module")
def read_edf(read, tmp_path_factory):
    folder = tmp_path_factory.mktemp("edf")

    def read_edf(content, name="night.edf", **options):
        (folder / name).write_bytes(content)
        return read(folder / name, **options)

    return read_edf


@pytest.mark.parametrize(("name", "sample_bytes"), [("a.edf", 2), ("a.BDF", 3), ("a.edf.gz", 2)])
def test_the_pulse_is_found_and_scaled(read_edf, name, sample_bytes):
    content = edf(
        {"ECG II": np.zeros((10, 256)), "Pulse/bpm": np.ones((10, 1)), "Pleth": PULSE}, sample_bytes
    )
    result = read_edf(gzip.compress(content) if name.endswith("gz") else content, name)
    assert (result.rate_hz, result.channels, result.fraction_read()) == (100, ("ppg",), 1)
    np.testing.assert_allclose(result.ppg, 5 + PULSE.ravel() / 10, atol=1e-9)


def test_slower_acceleration_joins_the_grid_in_g(read_edf):
    ramp = np.arange(250).reshape(10, 25)
    result = read_edf(edf({"PPG": PULSE} | {f"Accel {axis}/mg": ramp for axis in "XYZ"}))
    np.testing.assert_allclose(result.acc_y[:997], (5 + np.arange(997) / 40) / 1000)


def test_a_discontinuous_file_has_gaps(read_edf):
    result = read_edf(edf({"PPG": PULSE}, onsets_s=[0.5, 1.5, *np.arange(8) + 5.5]))
    assert np.flatnonzero(np.isnan(result.ppg)).tolist() == list(range(200, 500))
    np.testing.assert_allclose(result.ppg[500:], 5 + PULSE[2:].ravel() / 10, atol=1e-9)


@pytest.mark.parametrize("records", [10, -1])
def test_a_cut_off_file_gives_its_whole_records(read_edf, caplog, records):
    assert len(read_edf(edf({"PPG": PULSE}, records=records)[:-250]).ppg) == 800
    assert ("8 of 10" in caplog.text) == (records == 10)


def test_the_header_outweighs_a_declared_rate(read_edf, caplog):
    assert read_edf(edf({"PPG": PULSE}), rate_hz=64).rate_hz == 100
    assert "100 Hz, not 64" in caplog.text


def test_a_signal_can_be_requested(read_edf):
    content = edf({"Aux 1": 0 * PULSE, "Aux 2": PULSE})
    with pytest.raises(InputError, match="1 Aux 1, 2 Aux 2; give --channel"):
        read_edf(content)
    assert read_edf(content, ir="aux 2").ir[0] == pytest.approx(-45)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"time,ppg\n" * 99, "valid EDF"),
        (edf({"PPG": PULSE})[:512], "no samples"),
        (edf({"SpO2": PULSE[:, :1], "Pulse": PULSE[:, :1]}), r"heart rates \(bpm\)"),
        (edf({"PPG": PULSE}).replace(b"100     ", b"99999999"), "past the limit"),
    ],
    ids=["text", "header only", "rates only", "huge records"],
)
def test_unusable_files(read_edf, content, message):
    with pytest.raises(InputError, match=message):
        read_edf(content)


@given(st.integers(168, 700), st.sampled_from([b"0", b"-1", b"nan", b"1e99", b"x", b" ", b"\0"]))
def test_a_damaged_header_gives_samples_or_a_message(read_edf, position, damage):
    content = bytearray(edf({"PPG": PULSE}, onsets_s=range(10)))
    position -= position % 4
    content[position : position + 4] = damage.ljust(4)
    try:
        assert len(read_edf(content).ppg) > 0
    except InputError as error:
        assert "\n" not in str(error)


def test_records_past_the_headers_count_are_read_with_one_warning(read_edf, caplog):
    result = read_edf(edf({"Red": PULSE, "IR": PULSE}, records=2))
    assert len(result.samples) == PULSE.size
    assert caplog.text.count("has 10 data records, not the 2") == 1
