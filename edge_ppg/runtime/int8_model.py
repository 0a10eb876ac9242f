"""Runs one int8 TFLite model, with floats on either side."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from edge_ppg.errors import BundleError
from edge_ppg.pipeline.wiring import STATE_PREFIX
from edge_ppg.runtime.edge_tpu import EdgeTpuInterpreter
from edge_ppg.runtime.interpreter import open_interpreter

_LOWEST, _HIGHEST = np.float32(-128), np.float32(127)
_EVERY_STEP = np.arange(256, dtype=np.uint8).view(np.int8)


class Int8Model:
    """Tensors go by their signature names, because their order in the file is arbitrary.

    It keeps its own state, which goes back in as the same bytes that came out, so rounding cannot build up.
    """

    def __init__(self, flatbuffer: bytes, compiled: bytes | None = None) -> None:
        """With `compiled`, the same model as `edgetpu_compiler` wrote it, it runs on the Edge TPU."""
        self._interpreter = open_interpreter(flatbuffer)
        runner = self._interpreter.get_signature_runner()
        inputs, outputs = runner.get_input_details(), runner.get_output_details()
        if compiled is not None:
            self._interpreter = EdgeTpuInterpreter(compiled)
            inputs, outputs = map(self._interpreter.counterparts, (inputs, outputs))
        states = [name for name in inputs if STATE_PREFIX + name in outputs]
        self._states = [_state(inputs.pop(name), outputs.pop(STATE_PREFIX + name)) for name in states]
        self.input_shapes = {name: tuple(details["shape"].tolist()) for name, details in inputs.items()}
        self.output_shapes = {name: tuple(details["shape"].tolist()) for name, details in outputs.items()}
        self._inputs = {name: _placement(details) for name, details in inputs.items()}
        self._outputs = {name: _placement(details) for name, details in outputs.items()}
        self._floats = {
            name: (_EVERY_STEP - zero) * scale for name, (_, scale, zero) in self._outputs.items()
        }
        self._memory: list[np.ndarray] = []
        self.forget()

    def __call__(self, **inputs: np.ndarray) -> dict[str, np.ndarray]:
        """Quantize the inputs, which saturate beyond their range, run, and return float outputs."""
        return self.run(inputs, self._outputs)

    def run(self, inputs: Mapping[str, np.ndarray], outputs: Collection[str]) -> dict[str, np.ndarray]:
        """The same for some of the outputs. An input may have any shape of the right size."""
        interpreter = self._interpreter
        for name, values in inputs.items():
            index, scale, zero_point = self._inputs[name]
            steps = values.reshape(self.input_shapes[name]) / scale
            steps += zero_point
            np.minimum(np.maximum(np.rint(steps, steps), _LOWEST, out=steps), _HIGHEST, out=steps)
            interpreter.set_tensor(index, steps.astype(np.int8))
        for (index, _, _), state in zip(self._states, self._memory, strict=True):
            interpreter.set_tensor(index, state)
        interpreter.invoke()
        self._memory = [interpreter.get_tensor(index) for _, index, _ in self._states]
        return {
            name: self._floats[name].take(interpreter.get_tensor(self._outputs[name][0])) for name in outputs
        }

    def forget(self) -> None:
        """Empty its state."""
        self._memory = [zeros for _, _, zeros in self._states]

    def scale(self, name: str) -> float:
        """The size of one int8 step of an input or an output."""
        return float((self._inputs | self._outputs)[name][1])


def _placement(details: dict[str, Any]) -> tuple[int, np.float32, np.float32]:
    scale, zero_point = details["quantization"]
    return details["index"], np.float32(scale), np.float32(zero_point)


def _state(read: dict[str, Any], written: dict[str, Any]) -> tuple[int, int, np.ndarray]:
    if read["quantization"] != written["quantization"]:
        raise BundleError(
            f"a model's state is read with scale and zero {read['quantization']} "
            f"but written with {written['quantization']}"
        )
    return read["index"], written["index"], np.full(read["shape"], read["quantization"][1], np.int8)
