"""PhysioNet's WFDB records, in one segment or many."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from edge_ppg.errors import InputError
from edge_ppg.io.files.blocks import Blocks
from edge_ppg.io.files.columns import Column
from edge_ppg.io.files.records import Signal, little_endian_integers, read_signals
from edge_ppg.io.files.streams import CHUNK_BYTES, Bytes, Place, Text, folder_of
from edge_ppg.io.files.tracks import MAX_PAUSE_S, Track, timed

log = logging.getLogger(__name__)

_DEFAULT_RATE_HZ = 250.0
_DEFAULT_GAIN = 200.0
_ABSENT = "~"
_STORAGE = re.compile(r"(\d+)(?:x([1-9]\d{0,3}))?(?::(\d{1,12}))?(?:\+(\d{1,12}))?")
_SCALE = re.compile(r"([^(/]+)(?:\((-?\d{1,12})\))?(?:/(.*))?")


def _unpack_212(data: np.ndarray) -> np.ndarray:
    """Two 12-bit samples in three bytes, of which the middle one holds both top nibbles."""
    first, middle, last = np.pad(data, (0, -len(data) % 3)).astype(np.int16).reshape(-1, 3).T
    pairs = np.column_stack([first | (middle & 0x0F) << 8, last | (middle & 0xF0) << 4])
    return (pairs.ravel() ^ 0x800) - 0x800


# Format -> bits per sample, and the decoder. In each, the lowest value marks a lost sample.
_FORMATS: dict[int, tuple[int, Callable[[np.ndarray], np.ndarray]]] = {
    16: (16, partial(little_endian_integers, width_bytes=2)),
    24: (24, partial(little_endian_integers, width_bytes=3)),
    32: (32, partial(little_endian_integers, width_bytes=4)),
    61: (16, lambda data: data.view(">i2")),
    80: (8, lambda data: data.astype(np.int16) - 0x80),
    160: (16, lambda data: data.view("<u2").astype(np.int32) - 0x8000),
    212: (12, _unpack_212),
}


@dataclass(frozen=True)
class _Stored:
    """One signal line of a header."""

    column: Column
    file_name: str
    format: int
    per_frame: int
    skew_frames: int
    offset_bytes: int
    gain: float
    baseline: int


@dataclass(frozen=True)
class _Header:
    path: Place
    frame_hz: float
    frames: int
    """0 if unstated."""
    signals: list[_Stored]
    segments: list[tuple[str, int]]
    """The name and the frames of each, in a multi-segment record."""

    def segment(self, name: str) -> "_Header":
        return _read_header(folder_of(self.path) / f"{name}.hea")


def wfdb_columns(path: Place) -> list[Column]:
    return [signal.column for signal in _listing(_read_header(path)).signals]


def _listing(header: _Header) -> _Header:
    """The first segment lists every signal of the record."""
    names = [name for name, _ in header.segments if name != _ABSENT]
    return header.segment(names[0]) if names else header


def read_wfdb(path: Place, rate_hz: float | None, requested: Mapping[str, str]) -> list[Track]:
    header = _read_header(path)
    empty_s = [frames / header.frame_hz for name, frames in header.segments if name == _ABSENT]
    if max(empty_s, default=0) > MAX_PAUSE_S:
        raise InputError(
            f"{path.name} has an empty segment of {max(empty_s) / 3600:,.0f} hours, past the limit of "
            f"{MAX_PAUSE_S // 3600}; give the segments one by one"
        )
    listing = _listing(header)
    if not listing.signals:
        raise InputError(f"{path.name} lists no signals")

    def read(stored: _Stored) -> tuple[Blocks, Callable[[], float] | None]:
        reader = _SignalReader(header, stored)
        return reader.blocks(), reader.fraction_read if header.frames else None

    signals = [Signal(s.column, header.frame_hz * s.per_frame, partial(read, s)) for s in listing.signals]
    return read_signals(signals, "WFDB", rate_hz, requested)


def _read_header(path: Place) -> _Header:
    lines = (line.strip() for chunk in Text(path).chunks() for line in chunk.split("\n"))
    lines = (line for line in lines if line and not line.startswith("#"))
    line = next(lines, "")
    try:
        name, signal_count, rate, frames = (*line.split(), "", "")[:4]
        frame_hz = float(re.split("[/(]", rate)[0] or _DEFAULT_RATE_HZ)
        segment_count = name.partition("/")[2]
        header = _Header(path, frame_hz, int(frames or 0), [], [])
        if not (1e-9 < frame_hz < 1e9 and 0 <= header.frames < 1e15):
            raise ValueError(line)
        for line in islice(lines, int(segment_count or signal_count)):
            if "\0" in line:  # no file can have it in its name
                raise ValueError(line)
            if segment_count:
                header.segments.append((Path(line.split()[0]).name, int(line.split()[1])))
                if not 0 <= header.segments[-1][1] < 1e15:
                    raise ValueError(line)
            else:
                header.signals.append(_parse_signal(line))
    except (ValueError, LookupError) as error:
        raise InputError(f"{path.name} is not a valid WFDB header: cannot read {line[:80]!r}") from error
    return replace(header, frames=header.frames or sum(frames for _, frames in header.segments))


def _parse_signal(line: str) -> _Stored:
    file_name, storage_text, scale_text, _, zero, _, _, _, label = (*line.split(maxsplit=8), *[""] * 8)[:9]
    storage, scale = _STORAGE.fullmatch(storage_text), _SCALE.fullmatch(scale_text or "0")
    if not storage or not scale:
        raise ValueError(line)
    form, per_frame, skew_frames, offset_bytes = (int(group or 0) for group in storage.groups())
    gain, baseline = float(scale[1]) or _DEFAULT_GAIN, int(scale[2] or zero or 0)
    column = Column(label, scale[3] or "")
    return _Stored(column, file_name, form, per_frame or 1, skew_frames, offset_bytes, gain, baseline)


class _SignalReader:
    """One signal through every segment, with NaN where a segment lacks it."""

    def __init__(self, header: _Header, wanted: _Stored) -> None:
        self._header = header
        self._wanted = wanted
        self._done = 0

    def fraction_read(self) -> float:
        return min(1.0, self._done / (self._header.frames * self._wanted.per_frame))

    def blocks(self) -> Blocks:
        rate_hz = self._header.frame_hz * self._wanted.per_frame
        for values in self._values():
            if isinstance(values, int):  # The ends of a gap stand for all of it.
                block = np.array([[(self._done + row) / rate_hz, np.nan] for row in sorted({0, values - 1})])
            else:
                block = timed(values, self._done, rate_hz)
            self._done += values if isinstance(values, int) else len(values)
            yield block
        if not self._done:
            raise InputError(f"{self._header.path.name} has no samples")

    def _values(self) -> Iterator[np.ndarray | int]:
        """Samples, or how many are missing."""
        if not self._header.segments:
            yield from _read_signal(self._header, self._wanted, self._header.frames)
        for name, frames in self._header.segments:
            missing = frames * self._wanted.per_frame
            if frames and name != _ABSENT:
                segment = self._header.segment(name)
                same = [s for s in segment.signals if s.column.label == self._wanted.column.label]
                for values in _read_signal(segment, same[0], frames) if same else ():
                    missing -= len(values)
                    yield values
            if missing > 0:
                yield missing


def _read_signal(header: _Header, stored: _Stored, frames: int) -> Iterator[np.ndarray]:
    if stored.format not in _FORMATS:
        raise InputError(
            f"{header.path.name} uses WFDB format {stored.format}; the formats read are "
            f"{', '.join(map(str, _FORMATS))}, so convert it, for example with xform"
        )
    bits, decode = _FORMATS[stored.format]
    neighbours = [signal for signal in header.signals if signal.file_name == stored.file_name]
    position = next(index for index, signal in enumerate(neighbours) if signal is stored)
    first = sum(signal.per_frame for signal in neighbours[:position])
    frame_samples = sum(signal.per_frame for signal in neighbours)
    # An even number of frames is a whole number of bytes in every format.
    chunk_bytes = 2 * max(1, CHUNK_BYTES // (4 * frame_samples)) * frame_samples * bits // 8

    done = 0
    with Bytes(folder_of(header.path) / stored.file_name).open() as stream:
        stream.seek(stored.offset_bytes)
        while (not frames or done < frames) and (data := stream.read(chunk_bytes)):
            count = len(data) * 8 // (bits * frame_samples)
            digital = decode(np.frombuffer(data, np.uint8, -(-count * frame_samples * bits // 8)))
            digital = digital[: count * frame_samples].reshape(count, frame_samples)
            wanted = slice(max(0, stored.skew_frames - done), frames - done if frames else None)
            digital = digital[wanted, first : first + stored.per_frame].ravel().astype(np.float64)
            done += count
            if len(digital):
                yield np.where(
                    digital == -(2 ** (bits - 1)), np.nan, (digital - stored.baseline) / stored.gain
                )
    if 0 < done < frames:
        log.warning(f"{stored.file_name} is cut off: it has {done} of {frames} frames")
