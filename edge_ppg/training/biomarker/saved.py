"""Trained heads on disk: `biomarkers.json` lists them, and `biomarkers.npz` holds their numbers."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from edge_ppg.errors import InputError
from edge_ppg.pipeline.outputs.biomarkers import SEGMENT_VERSION
from edge_ppg.private_files import create_private
from edge_ppg.training.biomarker.guard import Guard

BIOMARKERS = "biomarkers"


@dataclass(frozen=True)
class SavedHead:
    """A head that passed. Its logit is `embedding @ weights + bias`."""

    name: str
    weights: np.ndarray
    bias: float
    examples: np.ndarray
    """Training embeddings, to quantize it with and check it on. They do not go into a bundle."""
    training: dict[str, Any]
    windows: list[np.ndarray] = field(default_factory=list)
    """If it has its own encoder, the patches that lead up to the end of each example."""
    guard: Guard | None = None
    """Heads from 0.2.0 have none."""


@dataclass(frozen=True)
class SavedHeads:
    """The deployable heads of one run, and what they were trained behind."""

    heads: list[SavedHead]
    left_out: list[str]
    encoder_sha256: str
    filters: dict[str, Any]
    segment_version: int = SEGMENT_VERSION

    def save(self, folder: Path) -> None:
        """Replace any earlier run's."""
        arrays: dict[str, Any] = {}
        for index, head in enumerate(self.heads):
            arrays |= {f"weights_{index}": head.weights, f"examples_{index}": head.examples}
            arrays |= {f"window_{index}_{row}": window for row, window in enumerate(head.windows)}
            if head.guard:
                arrays |= {f"{part}_{index}": values for part, values in head.guard._asdict().items()}
        heads = [
            {"name": head.name, "bias": head.bias, "windows": len(head.windows), "training": head.training}
            for head in self.heads
        ]
        (folder / f"{BIOMARKERS}.npz").unlink(missing_ok=True)
        with create_private(folder / f"{BIOMARKERS}.npz") as file:  # the examples are participants' data
            np.savez_compressed(file, **arrays)
        (folder / f"{BIOMARKERS}.json").write_text(json.dumps(vars(self) | {"heads": heads}, indent=1) + "\n")

    @classmethod
    def load(cls, folder: Path) -> "SavedHeads":
        """Raises `InputError` if they are damaged."""
        try:
            listed = json.loads((folder / f"{BIOMARKERS}.json").read_text())
            with np.load(folder / f"{BIOMARKERS}.npz") as arrays:
                heads = [
                    SavedHead(
                        head["name"],
                        arrays[f"weights_{index}"],
                        head["bias"],
                        arrays[f"examples_{index}"],
                        head["training"],
                        [arrays[f"window_{index}_{row}"] for row in range(head["windows"])],
                        Guard(*(arrays[f"{part}_{index}"] for part in Guard._fields))
                        if f"axes_{index}" in arrays
                        else None,
                    )
                    for index, head in enumerate(listed["heads"])
                ]
            return cls(**listed | {"heads": heads})
        except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
            raise InputError(f"{folder} holds no usable biomarker heads ({error}): train again") from error


def head_key(index: int) -> str:
    """A head's name in a bundle. Biomarker names are users' text, so they never name a file."""
    return f"biomarker_{index}"


def own_encoder_key(index: int) -> str:
    """The name of a fine-tuned head's encoder in a bundle, and of the subfolder with its float weights."""
    return f"{head_key(index)}_encoder"


def fingerprint(flatbuffer: bytes) -> str:
    """Ties heads to one int8 encoder."""
    return hashlib.sha256(flatbuffer).hexdigest()
