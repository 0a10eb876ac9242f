"""Runs the exported files as the wrappers do, in LiteRT or in ONNX Runtime."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from edge_ppg.pipeline.seconds import SecondCollector
from edge_ppg.pipeline.wiring import STATE_PREFIX
from edge_ppg.runtime.interpreter import open_interpreter
from edge_ppg.runtime.quiet import quiet_stderr

MODEL_FILE, ONNX_FILE = "edge_ppg.tflite", "onnx/{}.onnx"

Tensors = dict[str, np.ndarray]
Run = Callable[[Tensors], Tensors]
"""One step. It picks its inputs from all the tensors."""


def in_litert(files: Mapping[str, bytes], step: Mapping[str, Any]) -> Run:
    """One signature of the TFLite file."""
    interpreter = open_interpreter(files[MODEL_FILE])
    with quiet_stderr():
        runner = interpreter.get_signature_runner(step["name"])
    return lambda tensors: runner(**{name: tensors[name] for name in step["inputs"]})


def in_onnx(files: Mapping[str, bytes], step: Mapping[str, Any]) -> Run:
    """One of the ONNX files."""
    import onnxruntime

    options, outputs = onnxruntime.SessionOptions(), step["outputs"]
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(files[ONNX_FILE.format(step["name"])], options)
    return lambda tensors: dict(
        zip(outputs, session.run(outputs, {name: tensors[name] for name in step["inputs"]}), strict=True)
    )


class Player:
    """A loaded export."""

    def __init__(self, manifest: Mapping[str, Any], files: Mapping[str, bytes], load: Callable = in_litert):
        self._manifest = manifest
        self._steps: list[tuple[str | None, Run]] = [(s["when"], load(files, s)) for s in manifest["steps"]]

    def play(self, samples: np.ndarray) -> Iterator[Tensors]:
        """All the tensors after each second of a recording."""
        manifest = self._manifest
        tensors = {name: np.zeros(shape, np.float32) for name, shape in manifest["tensors"].items()}
        tensors["calibration"] = np.array(manifest["calibration"], np.float32)
        for second in SecondCollector(manifest["rate_hz"], len(manifest["channels"])).push(samples):
            tensors |= {name: np.array(values, np.float32) for name, values in second._asdict().items()}
            for when, run in self._steps:
                if when is None or tensors[when].item():
                    tensors |= {end.removeprefix(STATE_PREFIX): v for end, v in run(tensors).items()}
            yield dict(tensors)

    def readings(self, samples: np.ndarray) -> list[dict[str, Any]]:
        """As `Reading.to_dict` gives them, but not rounded."""
        return [self._reading(time_s, tensors) for time_s, tensors in enumerate(self.play(samples), 1)]

    def _reading(self, time_s: int, tensors: Tensors) -> dict[str, Any]:
        manifest, withheld = self._manifest, dict(self._manifest["lacking"])

        def numbers(field: str, tensor: str) -> list[float]:
            code, *values = tensors[tensor].tolist()
            if code:
                withheld[field] = manifest["reasons"][int(code)]
            return values

        reading: dict[str, Any] = {field: numbers(field, field)[0] for field in manifest["decimals"]}
        reading["beats_s"] = [time_s + beat_s for beat_s in tensors["beats_s"].tolist() if beat_s == beat_s]
        reading["biomarkers"] = {k: numbers("biomarkers", v)[0] for k, v in manifest["biomarkers"].items()}
        if "forecast" not in withheld:
            beats = np.reshape(numbers("forecast", "forecast"), (-1, len(manifest["descriptors"])))
            reading["forecast"] = [dict(zip(manifest["descriptors"], beat, strict=True)) for beat in beats]
        return reading | dict.fromkeys(withheld) | {"time_s": time_s, "withheld": withheld}
