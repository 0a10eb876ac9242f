"""A bundle: a folder of models and a manifest that wires them. Loading one runs no Python from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from edge_ppg.errors import BundleError, InputError
from edge_ppg.pipeline.wiring import BEATS, PREDICTOR, RATIO_JUDGE, Head, Step, all_steps
from edge_ppg.runtime.edge_tpu import COMPILED_FILE
from edge_ppg.runtime.edge_tpu_probe import require_edge_tpu
from edge_ppg.runtime.int8_model import Int8Model
from edge_ppg.runtime.manifest import damaged, read_checked, with_manifest

DEFAULT_BUNDLE = Path(__file__).parent.parent / "bundled"
FILTER_RATE_HZ = 100
HEAD_KEY = "biomarker"
"""In a head's description: its `name`, its `segment_version`, and its `encoder` and any `guard` by model."""

_TARGETS = ("pi", "coral")
_STAGE_FILE = "stages/{}.tflite"
_SAME_COEFFICIENT = 1e-8  # releases of scipy differ in the last digits


@dataclass(frozen=True)
class Bundle:
    """The contents of a bundle, checked."""

    filters: Mapping[str, list[list[float]]]
    """Second-order sections by name: the filters that the models were trained behind."""
    flatbuffers: Mapping[str, bytes]
    """The int8 networks."""
    descriptions: Mapping[str, Mapping[str, Any]]
    """Per network: its tensors, how it was trained and how close it is to its float form."""
    target: str = "pi"
    compiled: Mapping[str, bytes] = field(default_factory=dict)
    """The networks that have been compiled for the Edge TPU."""
    is_accelerated: bool = False
    """Whether those are the ones to run."""
    stages: Mapping[str, bytes] = field(default_factory=dict)
    """The signal processing, as float graphs."""
    layouts: Mapping[str, Sequence[tuple[str, Sequence[int]]]] = field(default_factory=dict)
    """For each tensor that packs several arrays, their names and shapes."""
    judge: Sequence[Any] = ()
    """As in `Design`."""
    steps: Sequence[Step] = ()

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
            if manifest["format_version"] > 2:
                bundle = replace(
                    bundle,
                    stages={name: files[_STAGE_FILE.format(name)] for name in manifest["stages"]},
                    layouts=manifest["layouts"],
                    judge=manifest["judge"],
                    steps=[Step(**step) for step in manifest["steps"]],
                )
            elif bundle.filters:
                bundle = bundle._with_shipped_processing(folder)
        except (KeyError, TypeError) as error:
            raise damaged(folder, error) from error
        if accelerator is None:
            return bundle
        require_edge_tpu(bundle.compiled, folder)
        return replace(bundle, is_accelerated=True)

    @property
    def heads(self) -> list[Head]:
        """Its biomarkers. The shipped bundle has none."""
        ties = {key: entry[HEAD_KEY] for key, entry in self.descriptions.items() if HEAD_KEY in entry}
        return [Head(tie["name"], key, tie["encoder"], tie.get("guard")) for key, tie in ties.items()]

    @property
    def spo2_method(self) -> list[str]:
        """The names of its SpO2 predictor and mask. A bundle that gives none has the default ones."""
        return self.descriptions.get(PREDICTOR, {}).get("training", {}).get("method", [])

    def with_networks(self, flatbuffers: Mapping[str, bytes], descriptions: Mapping[str, Any]) -> "Bundle":
        """With these added, or in the place of their namesakes, and wired in."""
        flatbuffers, descriptions = {**self.flatbuffers, **flatbuffers}, {**self.descriptions, **descriptions}
        joined = replace(self, flatbuffers=flatbuffers, descriptions=descriptions)
        return replace(joined, steps=all_steps(joined.heads, joined.spo2_method))

    def files(self) -> dict[str, bytes]:
        """The models, by file name."""
        return {
            **{f"{name}.tflite": flatbuffer for name, flatbuffer in self.flatbuffers.items()},
            **{COMPILED_FILE.format(name): compiled for name, compiled in self.compiled.items()},
            **{_STAGE_FILE.format(name): graph for name, graph in self.stages.items()},
        }

    def manifest(self) -> dict[str, Any]:
        """The manifest, less its format version and checksums."""
        return {
            "target": self.target,
            "models": self.descriptions,
            "stages": list(self.stages),
            "steps": [step._asdict() for step in self.steps],
            "layouts": self.layouts,
            "filter_rate_hz": FILTER_RATE_HZ,
            "filters": self.filters,
            "judge": self.judge,
        }

    def save(self, folder: Path) -> None:
        """Write the bundle's files into an existing folder."""
        for name, content in with_manifest(self.files(), self.manifest()).items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(content)

    def model(self, name: str) -> Int8Model:
        """A new interpreter for one network. None is shared, so monitors may run in separate threads."""
        if name not in self.flatbuffers:
            raise BundleError(f"the bundle has no {name} model")
        try:
            return Int8Model(self.flatbuffers[name], self.compiled.get(name) if self.is_accelerated else None)
        except (RuntimeError, ValueError) as error:
            raise unloadable(name, error) from error

    def _with_shipped_processing(self, folder: Path) -> "Bundle":
        """Format 2 holds only networks. They take the same inputs from today's stages and added networks."""
        shipped = Bundle.load()
        for name, sections in self.filters.items():
            pairs = zip(sum(sections, []), sum(shipped.filters[name], []), strict=False)  # noqa: RUF017
            if any(abs(own - theirs) > _SAME_COEFFICIENT for own, theirs in pairs):
                raise BundleError(f"the bundle in {folder} has a {name} filter of its own: export it again")
        whole = replace(
            self, filters=shipped.filters, stages=shipped.stages, layouts=shipped.layouts, judge=shipped.judge
        )
        added = {name: shipped.flatbuffers[name] for name in (BEATS, RATIO_JUDGE)}
        return whole.with_networks(added, {name: shipped.descriptions[name] for name in added})


def unloadable(name: str, error: Exception) -> BundleError:
    return BundleError(
        f"the interpreter cannot load the bundle's {name} model ({' '.join(str(error).split())}): "
        "upgrade it, or export the bundle again"
    )
