"""A bundle: a folder of int8 models and a manifest that describes them. Loading one runs no code from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from edge_ppg.errors import BundleError, InputError
from edge_ppg.runtime.edge_tpu import COMPILED_FILE
from edge_ppg.runtime.edge_tpu_probe import require_edge_tpu
from edge_ppg.runtime.int8_model import Int8Model
from edge_ppg.runtime.manifest import damaged, read_checked, with_manifest
from edge_ppg.runtime.step_model import StepModel

DEFAULT_BUNDLE = Path(__file__).parent.parent / "bundled"
FILTER_RATE_HZ = 100

_TARGETS = ("pi", "coral")
_Model = TypeVar("_Model", bound=Int8Model)


@dataclass(frozen=True)
class Bundle:
    """The contents of a bundle, checked."""

    filters: Mapping[str, list[list[float]]]
    """Second-order sections by name: the filters that the models were trained behind."""
    flatbuffers: Mapping[str, bytes]
    descriptions: Mapping[str, Mapping[str, Any]]
    """Per model: its tensors, how it was trained and how close it is to its float form."""
    target: str = "pi"
    compiled: Mapping[str, bytes] = field(default_factory=dict)
    """The models that have been compiled for the Edge TPU."""
    is_accelerated: bool = False
    """Whether those are the ones to run."""

    @classmethod
    def load(cls, folder: str | Path = DEFAULT_BUNDLE, accelerator: str | None = None) -> "Bundle":
        """Read a bundle, or raise `BundleError` if it is missing, damaged or from a later release.

        With the `accelerator` `coral`, its models will run on an Edge TPU, which is tried first.
        """
        if accelerator not in (None, "coral"):
            raise InputError(f"accelerator must be 'coral' or None, not {accelerator!r}")
        folder = Path(folder)
        manifest, files = read_checked(folder)
        try:
            if manifest["target"] not in _TARGETS:
                raise BundleError(
                    f"{folder} was exported for {manifest['target']}, and the monitor needs pi or coral"
                )
            flatbuffers = {name: files[f"{name}.tflite"] for name in manifest["models"]}
            compiled = {
                name: files[file] for name in flatbuffers if (file := COMPILED_FILE.format(name)) in files
            }
            bundle = cls(manifest["filters"], flatbuffers, manifest["models"], manifest["target"], compiled)
        except (KeyError, TypeError) as error:
            raise damaged(folder, error) from error
        if accelerator is None:
            return bundle
        require_edge_tpu(bundle.compiled, folder)
        return replace(bundle, is_accelerated=True)

    def files(self) -> dict[str, bytes]:
        """The models, by file name."""
        return {f"{name}.tflite": flatbuffer for name, flatbuffer in self.flatbuffers.items()} | {
            COMPILED_FILE.format(name): compiled for name, compiled in self.compiled.items()
        }

    def manifest(self) -> dict[str, Any]:
        """The manifest, less its format version and checksums."""
        return {
            "target": self.target,
            "models": self.descriptions,
            "filter_rate_hz": FILTER_RATE_HZ,
            "filters": self.filters,
        }

    def save(self, folder: Path) -> None:
        """Write the bundle's files into an existing folder."""
        for name, content in with_manifest(self.files(), self.manifest()).items():
            (folder / name).write_bytes(content)

    def model(self, name: str) -> Int8Model:
        """A new interpreter for one model. None is shared, so monitors may run in separate threads."""
        return self._open(Int8Model, name)

    def step_model(self, name: str) -> StepModel:
        """The same for a model with memory."""
        return self._open(StepModel, name)

    def _open(self, kind: type[_Model], name: str) -> _Model:
        if name not in self.flatbuffers:
            raise BundleError(f"the bundle has no {name} model")
        try:
            return kind(self.flatbuffers[name], self.compiled.get(name) if self.is_accelerated else None)
        except (RuntimeError, ValueError) as error:
            raise BundleError(
                f"the interpreter cannot load the bundle's {name} model ({' '.join(str(error).split())}): "
                "upgrade it, or export the bundle again"
            ) from error
