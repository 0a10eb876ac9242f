"""Runs a model that `python -m export` brought in from ONNX. It needs only the plain install."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from edge_ppg.errors import BundleError, InputError
from edge_ppg.model_windows import Preprocessing
from edge_ppg.runtime.bundle import Bundle

MODEL_NAME = "imported"
INPUT_NAME = "window"


class ImportedModel:
    """Each output has a row for each window, and beyond that the shape that it has in the ONNX file."""

    def __init__(self, bundle: str | Path) -> None:
        contents = Bundle.load(bundle)
        if MODEL_NAME not in contents.flatbuffers:
            raise BundleError(f"{bundle} holds no imported model; `python -m export FILE.onnx` makes one")
        self._model = contents.model(MODEL_NAME)
        description = contents.descriptions[MODEL_NAME]
        window = description["window"]
        self.rate_hz: float = window["rate_hz"]
        self.window_s: float = window["length"] / self.rate_hz
        self.window_shape = self._model.input_shapes[INPUT_NAME][1:]
        self._output_shapes = description["outputs"]
        steps = window["preprocessing"]
        self._preprocessing = steps and Preprocessing(self.rate_hz, window["length"], tuple(steps["band_hz"]))

    def run(self, samples: ArrayLike, rate_hz: float) -> dict[str, np.ndarray]:
        """Run on a whole recording of one channel, in any unit and either polarity. NaN marks a lost sample.

        Row `i` is for the window that starts at `i * window_s`, and is NaN if signal is missing there.
        """
        if not self._preprocessing:
            raise InputError("this model was quantized on windows prepared elsewhere, so use run_windows")
        return self.run_windows(self._preprocessing.windows(samples, rate_hz))

    def run_windows(self, windows: ArrayLike) -> dict[str, np.ndarray]:
        """Run on windows that are prepared already, like those that it was quantized on."""
        prepared = as_windows(windows, self.window_shape)
        outputs = {
            name: np.full((len(prepared), *shape[1:]), np.nan, np.float32)
            for name, shape in self._output_shapes.items()
        }
        for row, window in enumerate(prepared):
            if np.isfinite(window).all():
                for name, values in self._model(**{INPUT_NAME: window[None]}).items():
                    outputs[name][row] = values[0]
        return outputs


def as_windows(windows: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    """Floats of shape (n, *shape). The axis of a single channel may be left out."""
    array = np.asarray(windows, np.float32)
    if array.shape[1:] not in (shape, tuple(size for size in shape if size > 1)):
        raise InputError(
            f"the model takes windows of shape (n, {', '.join(map(str, shape))}), not {array.shape}"
        )
    return array.reshape(-1, *shape)
