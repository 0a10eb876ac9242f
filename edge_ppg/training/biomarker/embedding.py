"""One recording through the live encoder and the gate, into a file of segments, in constant memory."""

import json
import logging
import threading
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import numpy as np

from edge_ppg.errors import BundleError, InputError
from edge_ppg.io.bands.devices import Devices
from edge_ppg.io.files import open_file
from edge_ppg.io.source import SampleSource
from edge_ppg.pipeline.encoder_input import EMBEDDING_WIDTH, in_steps
from edge_ppg.pipeline.outputs.biomarkers import SEGMENT_S
from edge_ppg.pipeline.wiring import with_needs
from edge_ppg.private_files import create_private
from edge_ppg.recordings.recording import Recording, is_recording
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.runtime.host import Host
from edge_ppg.training.biomarker.features import FEATURE_NAMES, segment_features
from edge_ppg.training.biomarker.saved import fingerprint
from edge_ppg.training.biomarker.settings import CLOCK_TOLERANCE, LEAST_RATE_HZ
from edge_ppg.training.corpus import new_peaks
from firmware_bridge.errors import BridgeError

SEGMENT = np.dtype(
    [
        ("end_s", "<i4"),
        ("age_s", "<i4"),
        ("embedding", "<f4", EMBEDDING_WIDTH),
        ("features", "<f4", len(FEATURE_NAMES)),
        ("setup", "u1", 3),
    ]
)
"""`age_s` counts from the encoder's last restart to the segment's end. `setup` is where that tensor is 1."""
PATCHES_SUFFIX = ".patches"
PART = "segments"

_READERS = ("edge_ppg.io", "edge_ppg.recordings")


@dataclass(frozen=True)
class Embedding:
    """How recordings are embedded. It is sent to each worker."""

    bundle: Path
    pipeline_sha256: str
    columns: Mapping[str, str]
    keeps_patches: bool = False
    """Fine-tuning needs the encoder's input for every second."""


class Outcome(NamedTuple):
    """What a worker has to say of one file."""

    target: Path
    error: str | None
    warnings: list[str]


def embed_file(path: Path, rate_hz: float | None, target: Path, how: Embedding) -> Outcome:
    """Write `target` whole or not at all. A bad file is an outcome; any other failure is raised."""
    partial = target.with_name(f"{uuid4().hex}.partial")
    partial_patches = partial.with_suffix(f"{PATCHES_SUFFIX}.partial")
    with ExitStack() as stack, _warnings() as warnings:
        for file in (partial, partial_patches):
            stack.callback(file.unlink, missing_ok=True)
        try:
            with _open(path, rate_hz, how.columns) as source, ExitStack() as files:
                segments = files.enter_context(create_private(partial))
                patches = files.enter_context(create_private(partial_patches)) if how.keeps_patches else None
                sensor = source.rate_hz, tuple(source.channels)
                host = _host(how.bundle, how.pipeline_sha256, *sensor, threading.get_ident())
                for segment in follow_segments(source, host):
                    if patches:
                        patches.write(in_steps(host["patch"]).tobytes())
                    if segment:
                        segments.write(np.array(segment, SEGMENT).tobytes())
        except (InputError, BridgeError) as error:
            return Outcome(target, str(error), warnings)
        if how.keeps_patches:
            partial_patches.replace(target.with_suffix(PATCHES_SUFFIX))
        partial.replace(target)
    return Outcome(target, None, warnings)


def pipeline_fingerprint(bundle: Bundle) -> str:
    """Covers every stage and network on the way to a segment, and how they are wired."""
    steps, models = (
        [step for step in bundle.steps if step.part in with_needs([PART])],
        {**bundle.stages, **bundle.flatbuffers},
    )
    return fingerprint(
        json.dumps(steps, sort_keys=True).encode() + b"".join(models.get(step.model, b"") for step in steps)
    )


def read_segments(target: Path) -> np.ndarray:
    """An array of `SEGMENT` that stays on disk."""
    return np.memmap(target, SEGMENT, "r") if target.stat().st_size else np.zeros(0, SEGMENT)


def follow_segments(source: SampleSource, host: Host) -> Iterator[tuple | None]:
    """Runs a host of `PART` afresh. After each second, gives a `SEGMENT` if a good one has ended."""
    if source.rate_hz < LEAST_RATE_HZ * (1 - CLOCK_TOLERANCE):
        raise InputError(
            f"its rate is {source.rate_hz:g} Hz, and pulse shape needs {LEAST_RATE_HZ} Hz or more"
        )
    peaks: deque[np.ndarray] = deque(maxlen=SEGMENT_S)
    host.reset()
    for _ in chain.from_iterable(map(host.push, source.blocks)):
        peaks.append(new_peaks(host))
        if not host["segment_ends"].item() or (segment := host["segment"]).flaw:
            yield None
            continue
        features = segment_features(np.concatenate(peaks)["values"], segment.beat)
        yield (host.time_s, host["history"].age_s, host["pooled"], features, np.flatnonzero(host["setup"]))


@contextmanager
def _open(path: Path, rate_hz: float | None, columns: Mapping[str, str]) -> Iterator[SampleSource]:
    """Any file that `edge-ppg run` reads."""
    try:
        is_from_band = is_recording(path)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if not is_from_band:
        yield open_file(path, rate_hz, columns)
        return
    with Recording(path) as recording:
        devices = Devices(recording.targets)
        rows = devices.rows(recording.events())
        if len(devices.bands) != 1 or (first := next(rows, None)) is None:
            raise InputError(
                "it does not hold the samples of just one band; `edge-ppg convert` picks one out"
            )
        channels = tuple(first.protocol.channels)
        blocks = (taken.samples[:, : len(channels)] for taken in chain([first], rows))
        yield SampleSource(first.grid.rate_hz, channels, blocks)


@lru_cache(maxsize=8)
def _host(
    folder: Path, pipeline_sha256: str, rate_hz: float, channels: tuple[str, ...], _thread: int
) -> Host:
    """Making one takes as long as embedding 15 s, so each thread keeps its own."""
    return Host(_load(folder, pipeline_sha256), rate_hz, channels, [PART])


@lru_cache(maxsize=1)
def _load(folder: Path, pipeline_sha256: str) -> Bundle:
    bundle = Bundle.load(folder)
    if pipeline_fingerprint(bundle) != pipeline_sha256:
        raise BundleError(f"a worker has other models in {folder}; give each the same release and bundle")
    return bundle


@contextmanager
def _warnings() -> Iterator[list[str]]:
    """Collects what the readers log on this thread, to be shown by the command with the file's name."""
    messages: list[str] = []
    thread = threading.get_ident()

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.thread == thread:
                messages.append(record.getMessage())

    collector, readers = Collector(logging.WARNING), [logging.getLogger(name) for name in _READERS]
    for reader in readers:
        reader.addHandler(collector)
        reader.propagate = False
    try:
        yield messages
    finally:
        for reader in readers:
            reader.removeHandler(collector)
            reader.propagate = not reader.handlers
