"""Radio in, timed samples out.

`radio` turns Bluetooth into a stream of `Event`s, and is the only part that imports bleak. `DeviceStream`
turns one device's events into evenly spaced samples, using `protocols` and `timing`. It reads no clock, so
recorded events give the same samples as they did live.
"""
