"""Embeds a cohort's recordings once, on every core or on a Dask cluster, and keeps the results."""

import hashlib
import json
import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from joblib import Parallel, delayed, parallel_config
from tqdm import tqdm

from edge_ppg.analysis.folder.cluster import dask_client
from edge_ppg.errors import BundleError
from edge_ppg.io.files.messages import some_of
from edge_ppg.io.files.sessions import acceleration_file
from edge_ppg.pipeline.outputs.biomarkers import SEGMENT_S
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.training.biomarker.cohort import CohortRecording
from edge_ppg.training.biomarker.embedding import (
    PATCHES_SUFFIX,
    SEGMENT,
    Embedding,
    embed_file,
    pipeline_fingerprint,
    read_segments,
)

log = logging.getLogger(__name__)

NO_CLEAN_PULSE = f"it has no {SEGMENT_S} s of clean pulse"


@dataclass(frozen=True)
class Workers:
    """Where the embedding runs: in `jobs` processes here, or with a Dask scheduler's workers."""

    jobs: int | None = None
    scheduler: str | None = None


class Embedded(NamedTuple):
    """A recording with good segments, and the file that holds them."""

    recording: CohortRecording
    segments: Path


class EmbeddedCohort(NamedTuple):
    """Each recording is in `usable`, or in `skipped` with the reason."""

    usable: list[Embedded]
    skipped: list[tuple[str, str]]
    computed: int
    """How many files were not in the cache."""


def embed_cohort(
    recordings: Sequence[CohortRecording],
    cache: Path,
    bundle_folder: Path,
    columns: Mapping[str, str],
    workers: Workers,
    keeps_patches: bool = False,
) -> EmbeddedCohort:
    """A file is embedded again only if it, its rate, the columns or the pipeline have changed."""
    bundle = Bundle.load(bundle_folder)
    if "encoder" not in bundle.flatbuffers:
        raise BundleError("the bundle has no encoder model")
    how = Embedding(bundle_folder.resolve(), pipeline_fingerprint(bundle), columns, keeps_patches)
    # The release stands for what no bundle holds: the readers, the resampler and the features.
    recipe = json.dumps([how.pipeline_sha256, version("edge-ppg"), columns, SEGMENT.descr], sort_keys=True)
    cache.mkdir(0o700, parents=True, exist_ok=True)
    cache = cache.resolve()
    targets = [cache / f"{_key(recording, recipe)}.segments" for recording in recordings]
    wanted = {
        target: recording
        for target, recording in zip(targets, recordings, strict=True)
        if not target.exists() or (keeps_patches and not target.with_suffix(PATCHES_SUFFIX).exists())
    }
    errors = _embed(wanted, how, workers) if wanted else {}

    usable, skipped = [], []
    first_with: dict[bytes, CohortRecording] = {}
    for recording, target in zip(recordings, targets, strict=True):
        if target in errors:
            skipped.append((recording.name, errors[target]))
        elif not len(segments := read_segments(target)):
            skipped.append((recording.name, NO_CLEAN_PULSE))
        elif (
            first := first_with.setdefault(hashlib.sha256(segments[:3].tobytes()).digest(), recording)
        ) is not recording:
            skipped.append((recording.name, f"it repeats the signal of {first.name}"))  # it could cross folds
        else:
            usable.append(Embedded(recording, target))
    return EmbeddedCohort(usable, skipped, len(wanted))


def _key(recording: CohortRecording, recipe: str) -> str:
    """Covers the files that are read with it: WFDB samples, a band's journal, acceleration."""
    path, states = recording.path, []
    names = [path.name, f"{path.name}-wal", *(path.stem + suffix for suffix in (".hea", ".dat", ".mat"))]
    for name in (*names, (acceleration_file(path) or path).name):
        with suppress(OSError, ValueError):
            status = (path.parent / name).stat()
            states.append((name, status.st_size, status.st_mtime_ns))
    return hashlib.sha256(json.dumps([recipe, str(path), recording.rate_hz, states]).encode()).hexdigest()[
        :32
    ]


def _embed(wanted: Mapping[Path, CohortRecording], how: Embedding, workers: Workers) -> dict[Path, str]:
    """Returns why each bad file is bad."""
    tasks = (delayed(embed_file)(r.path, r.rate_hz, target, how) for target, r in wanted.items())
    errors, doubts = {}, defaultdict(list)
    with _backend(workers, next(iter(wanted)).parent):
        outcomes = Parallel(workers.jobs or -1, return_as="generator_unordered")(tasks)
        for target, error, warnings in tqdm(
            outcomes, "embedding", len(wanted), unit="file", disable=None, leave=False
        ):
            if error:
                errors[target] = error
            for warning in warnings:
                doubts[warning].append(wanted[target].name)
    for warning, names in doubts.items():
        log.warning(f"{some_of(sorted(names))}: {warning}")
    return errors


@contextmanager
def _backend(workers: Workers, cache: Path) -> Iterator[None]:
    if workers.scheduler is None:
        yield
        return
    with dask_client(workers.scheduler, cache), parallel_config("dask"):
        yield
