"""Float weights on disk. This folder holds the ones that the shipped bundle was made from.

A model is two files: NAME.npz with its weights in order, and NAME.json with its recipe and filters.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile

import numpy as np

from edge_ppg.errors import InputError

if TYPE_CHECKING:
    import keras

DEFAULT_WEIGHTS = Path(__file__).parent
JUDGE = "judge"


def save_weights(
    folder: Path, name: str, network: "keras.Model", training: Mapping[str, Any], filters: Mapping[str, Any]
) -> None:
    """Write a trained model, with the filters that its input went through."""
    np.savez(folder / f"{name}.npz", *network.get_weights())
    (folder / f"{name}.json").write_text(
        json.dumps({"training": training, "filters": filters}, indent=1) + "\n"
    )


def load_weights(folder: Path, name: str, network: "keras.Model") -> dict[str, Any]:
    """Fill `network`, and return its recipe."""
    with _usable(folder, name), np.load(folder / f"{name}.npz") as saved:
        weights = list(saved.values())
        if not all(np.isfinite(values).all() for values in weights):
            raise ValueError("some are not finite, so train them again")
        network.set_weights([_with_new_features(weights[0], network.weights[0].shape), *weights[1:]])
    return load_recipe(folder, name)


def load_judge(folder: Path) -> list[Any]:
    """As `Design.judge` holds it. It is too small to gain from int8, so it goes into the graph in float."""
    with _usable(folder, JUDGE), np.load(folder / f"{JUDGE}.npz") as saved:
        arrays = [values.astype(float).round(5).tolist() for values in saved.values()]
    return [arrays[at : at + 2] for at in range(0, len(arrays), 2)]


def load_recipe(folder: Path, name: str) -> dict[str, Any]:
    """A model's `training` and `filters`."""
    with _usable(folder, name):
        recipe = json.loads((folder / f"{name}.json").read_text())
        if not {"training", "filters"} <= set(recipe):
            raise ValueError(f"{name}.json lacks their training settings or filters")
        return recipe


def _with_new_features(kernel: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Features are only ever added at the end, and older weights take no notice of them."""
    if kernel.ndim != len(shape) or kernel.ndim < 2 or kernel.shape[-2] >= shape[-2]:
        return kernel
    return np.insert(kernel, [kernel.shape[-2]] * (shape[-2] - kernel.shape[-2]), 0, axis=-2)


@contextmanager
def _usable(folder: Path, name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, EOFError, BadZipFile) as error:
        raise InputError(f"{folder} holds no usable {name} weights: {str(error).splitlines()[0]}") from error
