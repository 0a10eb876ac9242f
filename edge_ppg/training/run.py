"""The training loop that every recipe shares: seeded, resumable, with a progress bar."""

import json
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tqdm import tqdm

from edge_ppg.errors import InputError

CHECKPOINT_STEPS = 1000


class TrainingRun:
    """Keeps work in progress in a scratch folder. Stopping and resuming does not change the final weights."""

    def __init__(self, folder: Path, model_name: str, settings: Mapping[str, Any], seed: int) -> None:
        self.scratch = folder / f"{model_name}.unfinished"
        self._seed = seed
        settings_path = self.scratch / "settings.json"
        if settings_path.exists() and (earlier := json.loads(settings_path.read_text())) != settings:
            raise InputError(
                f"{folder} holds an unfinished run with {earlier}; repeat those, or choose another --out"
            )
        self.scratch.mkdir(parents=True, exist_ok=True)
        settings_path.write_text(json.dumps(settings))
        keras.utils.set_random_seed(seed)
        tf.config.experimental.enable_op_determinism()

    def fit(
        self,
        step: Callable[[np.random.Generator], float],
        steps: int,
        variables: Sequence[keras.Variable],
        carried: Sequence[np.ndarray] = (),
    ) -> None:
        """Call `step`, which returns its loss and may change `variables` and `carried`, `steps` times."""
        path = self.scratch / "checkpoint.npz"
        done = _restore(path, variables, carried) if path.exists() else 0
        losses = []
        with tqdm(range(done, steps), "training", total=steps, initial=done, unit="step") as progress:
            for index in progress:
                losses.append(
                    step(np.random.default_rng(np.random.SeedSequence(self._seed, spawn_key=(index,))))
                )
                if (index + 1) % CHECKPOINT_STEPS == 0:
                    progress.set_postfix(loss=f"{np.mean(losses):.3f}")
                    losses.clear()
                    partial = path.with_name("partial.npz")
                    np.savez(partial, *(variable.numpy() for variable in variables), *carried, done=index + 1)
                    partial.replace(path)

    def finish(self) -> None:
        """Delete the checkpoint and the cached data."""
        shutil.rmtree(self.scratch)


def _restore(path: Path, variables: Sequence[keras.Variable], carried: Sequence[np.ndarray]) -> int:
    with np.load(path) as saved:
        for index, variable in enumerate(variables):
            variable.assign(saved[f"arr_{index}"])
        for index, array in enumerate(carried, len(variables)):
            array[...] = saved[f"arr_{index}"]
        return int(saved["done"])
