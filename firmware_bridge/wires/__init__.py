"""Bands that need no radio: serial ports and LSL streams. Each link has a thread of its own."""
