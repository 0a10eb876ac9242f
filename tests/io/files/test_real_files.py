import numpy as np
import pytest

from edge_ppg import Monitor
from edge_ppg.errors import InputError

AXES = " acc_x acc_y acc_z"

# File -> the rate to declare, the true rate, seconds, channels, and the pulse rate where one is known.
# The phone's is that of its chest strap, and the second HeartPy file's is from its peak intervals.
USER_FILES = {
    "empatica_e4/BVP.csv": (None, 64, 300, "ppg" + AXES, None),
    "polar/Polar_Sense_PPG.txt": (None, 54.75, 73.8, "green green2 green3 ambient" + AXES, 50),
    "emotibit_raw.csv": (None, 24.95, 44.9, "green ir red" + AXES, 75),
    "shimmer_consensys.csv": (None, 504, 2.9, "ppg", None),
    "opensignals_bvp.txt": (None, 1000, 20.4, "ppg", 65),
    "arduino_max30102.csv": (25, 25, 4, "ir red", None),
    "maxim_maxm86161_evkit.csv": (None, 64, 6, "ir red" + AXES, None),
    "galaxy_watch5_PPG.csv": (None, 24.9, 205.7, "ppg", None),
    "heartpy_data.csv": (100, 100, 24.8, "ppg", 59),
    "heartpy_data2_timer.csv": (None, 117, 128.2, "ppg", 61),
    "smartcare_oximeter.csv": (None, 100, 40.6, "ppg ir red", 79),
    "phone_camera_rgb.csv": (None, 28.3, 111.6, "green red", 54),
    "converted_bidmc01.edf": (None, 125, 120, "ppg", 92),
}


def shown_rates_bpm(result):
    readings = Monitor(result.rate_hz, result.channels).push(result.samples)
    return [reading.heart_rate_bpm for reading in readings if reading.heart_rate_bpm is not None]


@pytest.mark.parametrize("name", USER_FILES)
def test_layout_and_length(read, data_dir, caplog, name):
    declared_hz, rate_hz, duration_s, channels, _ = USER_FILES[name]
    result = read(data_dir / "user-files" / name, declared_hz)
    assert result.channels == tuple(channels.split())
    assert result.rate_hz == pytest.approx(rate_hz, rel=0.02)
    assert len(result.samples) / result.rate_hz == pytest.approx(duration_s, abs=0.15)
    assert np.isnan(result.samples).mean() < 0.05
    if AXES in channels:
        assert np.nanmedian(np.linalg.norm(result.samples[:, -3:], axis=1)) == pytest.approx(1, abs=0.1)
    assert not caplog.text


@pytest.mark.parametrize("name", [name for name, facts in USER_FILES.items() if facts[-1]])
def test_pulse_rate(read, data_dir, name):
    declared_hz, *_, pulse_bpm = USER_FILES[name]
    rates_bpm = shown_rates_bpm(read(data_dir / "user-files" / name, declared_hz))
    assert len(rates_bpm) >= (3 if name == "phone_camera_rgb.csv" else 8)  # its pulse is very faint
    assert np.median(rates_bpm) == pytest.approx(pulse_bpm, abs=4)


def test_a_file_without_a_pulse_shows_no_rate(read, data_dir):
    assert shown_rates_bpm(read(data_dir / "user-files/shimmer_consensys.csv")) == []


@pytest.mark.parametrize(
    ("name", "rate_hz", "rows"),
    [
        ("bidmc/bidmc_csv/bidmc_01_Signals.csv.gz", None, 60001),
        ("challenge-2015/training/a103l.hea", None, 16500),
        ("hb-max30102/raw/1.csv.gz", 25, 250),
        ("ppg-bp/Data File/0_subject/100_1.txt.gz", 1000, 2100),
    ],
)
def test_open_data_sets(read, data_dir, name, rate_hz, rows):
    result = read(data_dir / "open" / name, rate_hz)
    assert np.isfinite(result.samples).all(axis=1).sum() == len(result.samples) == rows


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("user-files/heartpy_data.csv", "give --rate"),
        ("user-files/polar/Polar_Sense_ACC.txt", "acceleration but no pulse"),
        ("open/bidmc/bidmc_csv/bidmc_01_Numerics.csv", "bpm"),
        ("open/stress-predict/Raw_data/S01/HR.csv.gz", "bpm"),
        ("open/stress-predict/Raw_data/S01/IBI.csv.gz", "beat intervals"),
        ("open/but-ppg/but_ppg_dataset.csv.gz", "a list in each cell"),
    ],
)
def test_files_that_cannot_give_readings_say_why(read, data_dir, name, message):
    with pytest.raises(InputError, match=message):
        read(data_dir / name)
