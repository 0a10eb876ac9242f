import pytest

from edge_ppg.simulation import Scenario, simulate


@pytest.fixture(scope="session")
def pulse_lines():
    """40 s of green light at 50 Hz and 75 bpm, one sample a line."""
    scenario = Scenario(duration_s=40, rate_hz=50, channels=("green",), heart_rate_bpm=75, variability=0.01)
    return [f"{value:.1f}\n" for value in simulate(scenario).samples[:, 0]]


@pytest.fixture
def recording(tmp_path, pulse_lines):
    """The same as a file with Unix time stamps, from 2024-01-01 00:00:00 UTC."""
    path = tmp_path / "recording.csv"
    rows = (f"{1704067200 + index / 50:.2f},{line}" for index, line in enumerate(pulse_lines))
    path.write_text("timestamp,green\n" + "".join(rows))
    return path


@pytest.fixture
def long_recording(tmp_path, pulse_lines):
    """An hour at 50 Hz, whose readings are far more than a pipe holds."""
    path = tmp_path / "long.csv"
    path.write_text("".join(pulse_lines * 90))
    return path
