import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_ppg.errors import InputError


def pack_212(samples):
    samples = [n & 0xFFF for n in samples]
    pairs = zip(samples[::2], [*samples[1::2], 0], strict=False)
    packed = b"".join(bytes([a & 0xFF, a >> 8 | b >> 8 << 4, b & 0xFF]) for a, b in pairs)
    return packed[: (3 * len(samples) + 1) // 2]


FORMATS = {
    16: (16, lambda samples: np.array(samples, "<i2").tobytes()),
    24: (24, lambda samples: b"".join(n.to_bytes(3, "little", signed=True) for n in samples)),
    32: (32, lambda samples: np.array(samples, "<i4").tobytes()),
    61: (16, lambda samples: np.array(samples, ">i2").tobytes()),
    80: (8, lambda samples: bytes(n + 128 for n in samples)),
    160: (16, lambda samples: (np.array(samples) + 32768).astype("<u2").tobytes()),
    212: (12, pack_212),
}


def write(folder, name, header, samples=()):
    (folder / f"{name}.hea").write_text(header)
    (folder / f"{name}.dat").write_bytes(np.array(samples, "<i2").tobytes())
    return folder / f"{name}.hea"


@pytest.mark.parametrize("form", FORMATS)
@given(frames=st.integers(1, 300), signals=st.integers(1, 3), seed=st.integers(0, 99))
def test_every_format_round_trips(read, tmp_path_factory, form, frames, signals, seed):
    bits, pack = FORMATS[form]
    lost = -(2 ** (bits - 1))
    digital = np.random.default_rng(seed).integers(lost + 1, -lost, (frames, signals))
    digital[frames // 2, -1] = lost
    lines = [f"r.dat {form} 4(10)/mV 12 0 0 0 0 {name}" for name in ["II", "V", "PLETH"][-signals:]]
    path = write(tmp_path_factory.getbasetemp(), "r", "\n".join([f"r {signals} 125 {frames}", *lines]))
    path.with_suffix(".dat").write_bytes(pack(digital.ravel().tolist()))
    expected = np.where(digital == lost, np.nan, (digital - 10) / 4)[:, -1]
    np.testing.assert_array_equal(read(path).ppg, expected)


@pytest.mark.parametrize("name", ["r.hea", "r.dat", "r"])
def test_any_of_a_records_names_opens_it(read, tmp_path, name):
    write(tmp_path, "r", "# comment\nr 1 62.5/1000(0)\nr.dat 16\n", [200, 400])
    result = read(tmp_path / name)
    assert (result.rate_hz, result.ppg.tolist()) == (62.5, [1, 2])


def test_several_samples_per_frame_with_offset_and_skew(read, tmp_path):
    header = "r 2 50 3\nr.dat 16+4 1 16 0 0 0 0 RESP\nr.dat 16x2:1+4 1 16 0 0 0 0 Pleth wave\n"
    result = read(write(tmp_path, "r", header, [9, 9, 0, 1, 2, 0, 3, 4, 0, 5, 6]))
    assert (result.rate_hz, result.ppg.tolist()) == (100, [3, 4, 5, 6])


def test_segments_are_joined_with_their_gaps(read, tmp_path):
    ecg, pleth = "16 1 16 0 0 0 0 II", "16 1 16 0 0 0 0 PLETH"
    write(tmp_path, "layout", f"layout 2 125 0\n~ {ecg}\n~ {pleth}")
    write(tmp_path, "a", f"a 2 125 2\na.dat {pleth}\na.dat {ecg}", [1, 0, 2, 0])
    write(tmp_path, "b", f"b 1 125 1\nb.dat {ecg}", [0])
    write(tmp_path, "c", "c 1 125 2\nc.dat 16 2 16 0 0 0 0 PLETH", [6, 8])
    result = read(write(tmp_path, "r", "r/5 2 125 7\nlayout 0\na 2\n~ 2\nb 1\nc 2"))
    np.testing.assert_array_equal(result.ppg, [1, 2, np.nan, np.nan, np.nan, 3, 4])
    assert result.fraction_read() == 1


def test_a_cut_off_signal_file_is_reported(read, tmp_path, caplog):
    assert len(read(write(tmp_path, "r", "r 1 50 9\nr.dat 16", [1, 2])).ppg) == 2
    assert "2 of 9" in caplog.text


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("", "not a valid WFDB header"),
        ("r 1 fast", "not a valid WFDB header"),
        ("r 1 50\nr.dat sixteen", "cannot read 'r.dat sixteen'"),
        ("r 0 50", "no signals"),
        ("r 1 50\nr.dat 16", "no samples"),
        ("r 1 50\nother.dat 16", "other.dat: No such file"),
        ("r 1 50\nr.dat 516", "format 516"),
        ("r 1 50\nr.dat 16 200 12 0 0 0 0 MLII", "1 MLII; give --channel"),
    ],
)
def test_unusable_records(read, tmp_path, header, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path, "r", header))
