"""Causal signal processing, one second at a time."""
