"""The breathing-rate network."""
