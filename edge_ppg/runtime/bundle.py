"""A bundle: a folder of int8 models and a manifest that describes them. Loading one runs no code from it."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edge_ppg.errors import BundleError
from edge_ppg.runtime.int8_model import Int8Model

FORMAT_VERSION = 1
MANIFEST_NAME = "manifest.json"
DEFAULT_BUNDLE = Path(__file__).parent.parent / "bundled"


@dataclass(frozen=True)
class Bundle:
    """The contents of a bundle, checked."""

    filters: Mapping[str, list[list[float]]]
    """Second-order sections by name: the filters that the models were trained behind."""
    flatbuffers: Mapping[str, bytes]
    descriptions: Mapping[str, Mapping[str, Any]]
    """Per model: its tensors, how it was trained and how close it is to its float form."""

    @classmethod
    def load(cls, folder: str | Path = DEFAULT_BUNDLE) -> "Bundle":
        """Read a bundle, or raise `BundleError` if it is missing, damaged or from a later release."""
        folder = Path(folder)
        try:
            manifest = json.loads((folder / MANIFEST_NAME).read_bytes())
            if manifest["format_version"] > FORMAT_VERSION:
                raise BundleError(
                    f"the bundle in {folder} has format {manifest['format_version']}, and this release "
                    f"reads up to {FORMAT_VERSION}: upgrade edge-ppg"
                )
            files = {name: Path(f"{name}.tflite").name for name in manifest["models"]}
            flatbuffers = {name: (folder / file).read_bytes() for name, file in files.items()}
            bundle = cls(manifest["filters"], flatbuffers, manifest["models"])
            is_intact = manifest["sha256"] == bundle._checksum()
        except OSError as error:
            raise BundleError(f"{folder} is not a bundle ({error}); `python -m export` makes one") from error
        except (ValueError, KeyError, TypeError) as error:
            raise BundleError(
                f"the manifest in {folder} is damaged ({error!r}): export the bundle again"
            ) from error
        if not is_intact:
            raise BundleError(f"the bundle in {folder} does not match its checksum: copy or export it again")
        return bundle

    def save(self, folder: Path) -> None:
        """Write the bundle's files into an existing folder."""
        for name, flatbuffer in self.flatbuffers.items():
            (folder / f"{name}.tflite").write_bytes(flatbuffer)
        manifest = {
            "format_version": FORMAT_VERSION,
            "sha256": self._checksum(),
            "models": self.descriptions,
            "filters": self.filters,
        }
        (folder / MANIFEST_NAME).write_text(json.dumps(manifest, indent=1) + "\n")

    def model(self, name: str) -> Int8Model:
        """A new interpreter for one model. None is shared, so monitors may run in separate threads."""
        if name not in self.flatbuffers:
            raise BundleError(f"the bundle has no {name} model")
        return Int8Model(self.flatbuffers[name])

    def _checksum(self) -> str:
        """Covers all that decides a reading: a wrong filter coefficient is as bad as a wrong weight."""
        digest = hashlib.sha256(json.dumps(self.filters, sort_keys=True).encode())
        for name in sorted(self.flatbuffers):
            digest.update(name.encode() + self.flatbuffers[name])
        return digest.hexdigest()
