"""What release 0.2.0 stored. The files are never made again."""

from pathlib import Path

_FOLDER = Path(__file__).with_name("0.2.0")
BUNDLE, WEIGHTS = _FOLDER / "bundle", _FOLDER / "weights"
RECORDING, CALIBRATION = _FOLDER / "recording.sqlite", _FOLDER / "calibration.json"
HEAD = "strong_steady"
"""Trained on `edge-ppg cohort simulate --people=70 --recordings=3 --seed=4`."""
