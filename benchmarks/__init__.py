"""Latency and accuracy, beside the peers."""
