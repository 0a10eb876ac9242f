"""What release 0.2.0 stored. The files are never made again."""

from pathlib import Path

_FOLDER = Path(__file__).with_name("0.2.0")
BUNDLE, WEIGHTS = _FOLDER / "bundle", _FOLDER / "weights"
ENCODER_WEIGHTS = _FOLDER / "encoder"
RECORDING, CALIBRATION = _FOLDER / "recording.sqlite", _FOLDER / "calibration.json"
HEAD = "strong_steady"
"""Trained on `edge-ppg cohort simulate --people=70 --recordings=3 --seed=4`."""
SCORED = _FOLDER / "scored.npz"
"""Two minutes of `green` at 25 Hz for ten of those people, and the `scores` that 0.2.0 ended on.

They are the ten whom it put nearest 0.5, where a score moves most.
"""
