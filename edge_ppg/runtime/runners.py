"""The three ways to run a step: its stage's graph, its stage's definition in numpy, or its int8 network."""

import math
from typing import Any, Protocol

import numpy as np

from edge_ppg.errors import BundleError
from edge_ppg.pipeline.arrays import Memory
from edge_ppg.pipeline.design import Design
from edge_ppg.pipeline.wiring import HEAVY_STAGES, STATE, STATE_PREFIX, Step
from edge_ppg.runtime.bundle import Bundle, unloadable
from edge_ppg.runtime.interpreter import open_interpreter

Tensors = dict[str, Any]


class Runner(Protocol):
    """One step, reading and writing the tensors that it was made with."""

    reads: dict[str, tuple[int, ...]]
    """The shapes that it needs, by tensor, where they are fixed."""

    def run(self) -> None: ...

    def forget(self) -> None:
        """Empty its state."""

    def clear(self) -> None:
        """Set all that it writes to zeros, as before the first second."""


class GraphRunner:
    def __init__(self, bundle: Bundle, step: Step, tensors: Tensors) -> None:
        try:
            self._interpreter = open_interpreter(
                bundle.stages[step.model], uses_xnnpack=step.model in HEAVY_STAGES
            )
        except (RuntimeError, ValueError) as error:
            raise unloadable(step.model, error) from error
        self._tensors, self._state = tensors, f"{step.model} {dict(step.wires)}"
        names = {**step.wires, STATE: self._state, STATE_PREFIX + STATE: self._state}
        inputs, outputs = self._interpreter.get_input_details(), self._interpreter.get_output_details()
        self._inputs, self._outputs = (
            [(end["index"], names.get(end["name"], end["name"])) for end in ends]
            for ends in (inputs, outputs)
        )
        self._zeros = {
            name: np.zeros(end["shape"], np.float32)
            for (_, name), end in zip(self._outputs, outputs, strict=True)
        }
        self.reads = {name: tuple(end["shape"]) for (_, name), end in zip(self._inputs, inputs, strict=True)}
        # What a later stage feeds back stays zeros if that stage is left out.
        self._zeros |= {
            name: np.zeros(self.reads[name], np.float32) for name in self.reads.keys() & bundle.layouts
        }

    def run(self) -> None:
        interpreter, tensors = self._interpreter, self._tensors
        give, take = interpreter.set_tensor, interpreter.get_tensor
        for index, name in self._inputs:
            give(index, tensors[name])
        interpreter.invoke()
        for index, name in self._outputs:
            tensors[name] = take(index)

    def forget(self) -> None:
        self._tensors[self._state] = self._zeros[self._state]

    def clear(self) -> None:
        self._tensors.update(self._zeros)


class NetworkRunner:
    def __init__(self, bundle: Bundle, step: Step, tensors: Tensors) -> None:
        self._model, self._tensors = bundle.model(step.model), tensors
        self._inputs = {end: step.wires.get(end, end) for end in self._model.input_shapes}
        self._outputs = {end: step.wires.get(end, end) for end in self._model.output_shapes}
        self.reads = {self._inputs[end]: shape for end, shape in self._model.input_shapes.items()}
        self.forget = self._model.forget

    def run(self) -> None:
        tensors = self._tensors
        results = self._model.run({end: tensors[name] for end, name in self._inputs.items()}, self._outputs)
        for end, name in self._outputs.items():
            tensors[name] = results[end]

    def clear(self) -> None:
        self.forget()
        for end, shape in self._model.output_shapes.items():
            self._tensors[self._outputs[end]] = np.zeros(shape, np.float32)


class NumpyRunner:
    """Several times slower than the graph, but it can be stepped through, and needs no export."""

    def __init__(self, design: Design, step: Step, tensors: Tensors) -> None:
        from edge_ppg.pipeline.stages import STAGES, run_stage

        self._wires, self._tensors = step.wires, tensors
        self.reads: dict[str, tuple[int, ...]] = {}
        self._run = lambda memory: run_stage(STAGES[step.model], memory, design, self._read)
        self.forget()

    def run(self) -> None:
        for name, result in self._run(self._memory).items():
            self._tensors[self._wires.get(name, name)] = _scaled(result, 1.0)

    def forget(self) -> None:
        self._memory = Memory()

    def clear(self) -> None:
        self.forget()
        with np.errstate(all="ignore"):  # only the shapes are wanted
            results = self._run(Memory())
        for name, result in results.items():
            self._tensors[self._wires.get(name, name)] = _scaled(result, 0.0)

    def _read(self, name: str, default: Any) -> Any:
        return self._tensors.get(self._wires.get(name, name), default)


def require_fitting(step: Step, reads: dict[str, tuple[int, ...]], tensors: Tensors) -> None:
    """A network from elsewhere must take and give what the stages beside it do."""
    for name, shape in reads.items():
        if name not in tensors or tensors[name].size != math.prod(shape):
            raise BundleError(f"the bundle's {step.model} model takes other inputs: {name} of shape {shape}")


def _scaled(result: Any, factor: float) -> Any:
    """As floats, like a graph's: a mask must not pass for one in the next stage."""
    if isinstance(result, tuple):
        return type(result)(*(_scaled(part, factor) for part in result))
    return np.multiply(result, 1.0) if factor else np.zeros(np.shape(result))[()]
