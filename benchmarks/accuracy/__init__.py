"""Accuracy on real recordings, through `Monitor`."""
