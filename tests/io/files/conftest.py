import io
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from edge_ppg.io.files import open_file


class Trickle(io.RawIOBase):
    """A pipe that hands over a few bytes at a time."""

    def __init__(self, data, bytes_at_a_time):
        self.rest = memoryview(data)
        self.bytes_at_a_time = bytes_at_a_time

    def readable(self):
        return True

    def readinto(self, buffer):
        count = min(len(buffer), len(self.rest), self.bytes_at_a_time)
        buffer[:count] = self.rest[:count]
        self.rest = self.rest[count:]
        return count


@pytest.fixture(scope="session")
def read():
    """Read a whole file. The result has the source's fields, `samples`, and a column for each channel."""

    def read(path, rate_hz=None, **columns):
        source = open_file(path, rate_hz, columns)
        samples = np.concatenate(list(source.blocks))
        assert samples.dtype == np.float64
        named = dict(zip(source.channels, samples.T, strict=True))
        times_s = np.arange(len(samples)) / source.rate_hz
        return SimpleNamespace(**vars(source), **named, samples=samples, times_s=times_s)

    return read


@pytest.fixture(scope="session")
def read_lines(read, tmp_path_factory):
    """Write lines to a file and read it."""
    path = tmp_path_factory.mktemp("lines") / "table.csv"

    def read_lines(lines, rate_hz=None, **columns):
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")
        return read(path, rate_hz, **columns)

    return read_lines


@pytest.fixture
def pipe(monkeypatch):
    """Put bytes on standard input, and return the pipe."""

    def pipe(data, bytes_at_a_time=100):
        trickle = Trickle(data, bytes_at_a_time)
        monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=io.BufferedReader(trickle)))
        return trickle

    return pipe
