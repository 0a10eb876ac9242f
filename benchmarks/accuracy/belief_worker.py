"""Runs BeliefPPG on each `.in.npz` of a folder. It imports nothing of ours, so any interpreter will do."""

import sys
from functools import cache
from pathlib import Path

import numpy as np


def main(folder: Path) -> None:
    from beliefppg.inference import inference
    from tensorflow import keras

    keras.utils.set_random_seed(0)  # its shipped model keeps two dropout layers on
    # Loading the model again for each record would take most of the time.
    inference.load_inference_model = cache(inference.load_inference_model)
    for path in sorted(folder.glob("*.in.npz")):
        with np.load(path) as saved:
            rate_hz = int(saved["rate_hz"])
            signals = saved["ppg"], rate_hz, saved["acceleration_g"], rate_hz
        bpm, entropy, _ = inference.infer_hr_uncertainty(*signals)
        np.save(folder / path.name.replace(".in.npz", ".npy"), np.stack([bpm, entropy]))
        path.unlink()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
