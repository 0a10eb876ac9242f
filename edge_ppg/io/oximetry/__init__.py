"""Recordings made beside a reference oximeter, and the calibration that they give."""
