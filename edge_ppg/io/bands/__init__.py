"""Bands, live and recorded. Both are a stream of `firmware_bridge` events, and take one path from there."""
