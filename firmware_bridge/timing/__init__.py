"""Puts packets on the host's time axis: measures the rate, finds losses, and resamples."""
