"""Radio or wire in, timed samples out.

`Session` turns Bluetooth (`radio`), serial ports and LSL (`wires`) into a stream of `Event`s. `DeviceStream`
turns one device's events into evenly spaced samples, using `protocols` and `timing`. It reads no clock, so
recorded events give the same samples as they did live.
"""
