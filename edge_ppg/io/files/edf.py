"""EDF and BDF, with their "+" forms, whose data records may have pauses between them."""

import itertools
import logging
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np

from edge_ppg.errors import InputError
from edge_ppg.io.files.blocks import Blocks
from edge_ppg.io.files.columns import Column
from edge_ppg.io.files.records import Signal, little_endian_integers, read_signals
from edge_ppg.io.files.streams import CHUNK_BYTES, Bytes, Place
from edge_ppg.io.files.tracks import Track

log = logging.getLogger(__name__)

MAX_RECORD_BYTES = 4_000_000
# EDF has no missing value and no time zone. Converted recordings state both in fields of free text.
LOST_NOTE = "digital minimum = lost sample"
UTC_NOTE = "edge-ppg UTC"
_HEADER_BYTES = 256  # For the file, and again for each signal.
_ANNOTATIONS = "DF Annotations"
_ANNOTATION = re.compile(rb"(?:^|\0)([+-]\d{1,12}(?:\.\d*)?)(?:\x15(\d{1,12}(?:\.\d*)?))?\x14([^\0]*)")
_SAMPLE_BYTES = {b"0": 2, b"\xff": 3}
_FIELD_BYTES = {
    "label": 16,
    "transducer": 80,
    "unit": 8,
    "physical_min": 8,
    "physical_max": 8,
    "digital_min": 8,
    "digital_max": 8,
    "filters": 80,
    "samples": 8,
}


@dataclass(frozen=True)
class _Stored:
    """One signal's place in a data record, and its scale."""

    column: Column
    span: slice
    samples: int
    gain: float
    offset: float
    lost_code: float | None


@dataclass(frozen=True)
class _Header:
    sample_bytes: int
    records: int
    """-1 if the recorder was not stopped properly."""
    record_s: float
    signals: list[_Stored]
    onsets: slice | None
    """Where each record's start time is, in a file that is discontinuous or has a clock."""
    start_utc: datetime | None
    """To the second. The first record's onset is the rest."""

    @property
    def record_bytes(self) -> int:
        return self.signals[-1].span.stop


def edf_columns(path: Place) -> list[Column]:
    return [signal.column for signal in _read_header(Bytes(path)).signals]


def read_edf(path: Place, rate_hz: float | None, requested: Mapping[str, str]) -> list[Track]:
    header = _read_header(Bytes(path))
    passes = itertools.count()  # only the first to reach the end reports on the length

    def read(stored: _Stored) -> tuple[Blocks, Callable[[], float]]:
        file = Bytes(path)
        return _read_signal(file, header, stored, lambda: next(passes) == 0), file.fraction_read

    signals = [Signal(s.column, s.samples / header.record_s, partial(read, s)) for s in header.signals]
    start_utc = _exact_start(Bytes(path), header)
    tracks = read_signals(signals, "EDF" if header.sample_bytes == 2 else "BDF", rate_hz, requested)
    origin_s = start_utc.timestamp() if start_utc else None
    return [replace(track, start_utc=start_utc, origin_s=origin_s) for track in tracks]


def edf_annotations(path: Place) -> list[tuple[float, float, str]]:
    """Each one's seconds from the first sample, its length or else 0, and its text."""
    file = Bytes(path)
    header = _read_header(file)
    spans = [signal.span for signal in header.signals if signal.column.label.endswith(_ANNOTATIONS)]
    notes: list[tuple[bytes, bytes, bytes]] = []
    with file.open() as stream:
        stream.read(_HEADER_BYTES * (1 + len(header.signals)))
        while spans and len(record := stream.read(header.record_bytes)) == header.record_bytes:
            found = (note for span in spans for note in _ANNOTATION.findall(record[span]))
            notes += (note for note in found if not notes or note[-1].strip(b"\x14"))
    # The first has no text, and tells when the samples start.
    return [
        (round(float(onset) - float(notes[0][0]), 6), float(length or 0), text.decode(errors="replace"))
        for onset, length, texts in notes
        for text in filter(None, texts.split(b"\x14"))
    ]


def _exact_start(file: Bytes, header: _Header) -> datetime | None:
    if not (header.start_utc and header.onsets):
        return None
    with file.open() as stream:
        stream.read(_HEADER_BYTES * (1 + len(header.signals)))
        record = np.frombuffer(stream.read(header.record_bytes), np.uint8)
    if len(record) < header.record_bytes:
        return None
    return header.start_utc + timedelta(seconds=_onset_s(file, record[header.onsets]) % 1)


def _read_header(file: Bytes) -> _Header:
    with file.open() as stream:
        main = stream.read(_HEADER_BYTES)
        try:
            header = _parse_header(main, stream.read(_HEADER_BYTES * max(0, int(main[252:256]))))
        except (ValueError, LookupError, OverflowError) as error:
            raise InputError(f"{file.name} does not have a valid EDF or BDF header") from error
    if header.record_s <= 0:
        raise InputError(f"{file.name} holds no sampled signals, only annotations")
    if header.record_bytes > MAX_RECORD_BYTES:
        raise InputError(
            f"{file.name} has data records of {header.record_bytes:,} bytes, past the limit of "
            f"{MAX_RECORD_BYTES:,}; save it with shorter records"
        )
    return header


def _parse_header(main: bytes, rest: bytes) -> _Header:
    sample_bytes, count = _SAMPLE_BYTES[main[:1]], int(main[252:256])
    fields, start = {}, 0
    for name, size in _FIELD_BYTES.items():
        cells = (rest[start + size * index :][:size] for index in range(count))
        fields[name] = [cell.decode("latin-1").strip(" \0") for cell in cells]
        start += size * count

    signals, start = [], 0
    for index in range(count):
        low, high, digital_low, digital_high = (
            _number(fields[name][index])
            for name in ("physical_min", "physical_max", "digital_min", "digital_max")
        )
        gain = (high - low) / (digital_high - digital_low) if digital_high != digital_low else 0.0
        samples = int(fields["samples"][index])
        if samples < 1:
            raise ValueError(samples)
        span = slice(start, start + samples * sample_bytes)
        column = Column(fields["label"][index], fields["unit"][index])
        lost_code = digital_low if fields["filters"][index] == LOST_NOTE else None
        signals.append(_Stored(column, span, samples, gain or 1.0, low - gain * digital_low, lost_code))
        start = span.stop
    if not signals:
        raise ValueError(count)

    notes = [signal.span for signal in signals if signal.column.label.endswith(_ANNOTATIONS)]
    is_utc = bool(notes) and UTC_NOTE.encode() in main[88:168]
    onsets = notes[0] if main[195:197] == b"+D" or is_utc else None
    start_utc = _start_utc(main[168:184].decode()) if is_utc else None
    return _Header(
        sample_bytes, int(main[236:244]), _number(main[244:252].decode()), signals, onsets, start_utc
    )


def _start_utc(date_and_time: str) -> datetime:
    start = datetime.strptime(date_and_time, "%d.%m.%y%H.%M.%S")
    return start.replace(year=1985 + (start.year - 1985) % 100, tzinfo=UTC)


def _number(text: str) -> float:
    value = float(text.replace(",", "."))  # The format forbids a decimal comma, but some recorders write one.
    if not math.isfinite(value):
        raise ValueError(text)
    return value


def _read_signal(file: Bytes, header: _Header, stored: _Stored, is_reporting: Callable[[], bool]) -> Blocks:
    within_record_s = np.arange(stored.samples) * header.record_s / stored.samples
    batch = max(1, CHUNK_BYTES // header.record_bytes)
    done, first_onset_s = 0, None
    with file.open() as stream:
        stream.read(_HEADER_BYTES * (1 + len(header.signals)))
        # A recorder that lost power has not updated the header's count.
        while data := stream.read(batch * header.record_bytes):
            if not (count := len(data) // header.record_bytes):
                break
            records = np.frombuffer(data, np.uint8, count * header.record_bytes).reshape(count, -1)
            if header.onsets:
                onsets_s = np.array([_onset_s(file, record[header.onsets]) for record in records])
            else:
                onsets_s = np.arange(done, done + count) * header.record_s
            first_onset_s = onsets_s[0] if first_onset_s is None else first_onset_s
            times_s = (onsets_s - first_onset_s)[:, None] + within_record_s
            digital = little_endian_integers(records[:, stored.span].ravel(), header.sample_bytes)
            values = digital * stored.gain + stored.offset
            if stored.lost_code is not None:
                values[digital == stored.lost_code] = np.nan
            yield np.column_stack([times_s.ravel(), values])
            done += count
    if not done:
        raise InputError(f"{file.name} has a header but no samples")
    if done < header.records and is_reporting():
        log.warning(f"{file.name} is cut off: it has {done} of {header.records} data records")
    elif done > header.records > 0 and is_reporting():
        log.warning(f"{file.name} has {done} data records, not the {header.records} it states; all are read")


def _onset_s(file: Bytes, annotations: np.ndarray) -> float:
    try:
        return _number(annotations.tobytes().partition(b"\x14")[0].decode())
    except ValueError as error:
        raise InputError(f"{file.name} is discontinuous, and a data record has no start time") from error
