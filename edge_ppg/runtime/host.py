"""Steps a bundle once a second. A phone's host is the same short loop."""

import math
from collections.abc import Iterable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from edge_ppg.channels import check_layout
from edge_ppg.errors import BundleError
from edge_ppg.pipeline.arrays import Memory
from edge_ppg.pipeline.design import Design
from edge_ppg.pipeline.grid import Grid
from edge_ppg.pipeline.seconds import Second, SecondCollector, as_block
from edge_ppg.pipeline.wiring import Step, with_needs
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.runtime.runners import GraphRunner, NetworkRunner, NumpyRunner, Runner, Tensors, require_fitting


class Host:
    """Runs the steps that some parts need. With `in_numpy`, stages run from their definitions."""

    def __init__(
        self,
        bundle: Bundle,
        rate_hz: float,
        channels: Sequence[str],
        parts: Iterable[str],
        calibration: Sequence[float] | None = None,
        *,
        in_numpy: bool = False,
    ) -> None:
        check_layout(rate_hz, channels)
        if not bundle.steps:
            raise BundleError(
                "this bundle holds an imported model, which gives no readings: "
                "run it from Python with edge_ppg.imported.ImportedModel"
            )
        self._layouts, self._width = bundle.layouts, len(channels)
        self._grid, self._in_numpy = Grid(rate_hz, channels), in_numpy
        self._calibration = np.array(calibration or (0,) * 5, np.float32)
        self.tensors: Tensors = {}
        needed, design = with_needs(parts), Design(bundle.filters, bundle.judge)
        self.runners: list[tuple[Step, Runner]] = []
        for step in (step for step in bundle.steps if step.part in needed):
            if step.model not in bundle.stages:
                self.runners.append((step, NetworkRunner(bundle, step, self.tensors)))
            elif in_numpy:
                self.runners.append((step, NumpyRunner(design, step, self.tensors)))
            else:
                self.runners.append((step, GraphRunner(bundle, step, self.tensors)))
        self._order = [(step.resets, step.when, runner) for step, runner in self.runners]
        self.reset()
        for step, runner in self.runners:
            require_fitting(step, runner.reads, self.tensors)

    def reset(self) -> None:
        """Forget all samples so far."""
        self.time_s = 0
        self._seconds, self._memory = SecondCollector(self._grid.rate_hz, self._width), Memory()
        self.raw = np.zeros((0, self._width))
        """The newest second as it was pushed."""
        self.tensors.clear()
        self._sense(Memory(), Second(np.zeros((self._grid.length, self._width)), (self._grid.length, 0.0)))
        self.tensors["calibration"] = self._calibration
        for _, runner in self.runners:
            runner.clear()

    def push(self, samples: ArrayLike) -> Iterator[int]:
        """Take rows of samples, and yield `time_s` after each second that they complete."""
        tensors, order = self.tensors, self._order
        for second in self._seconds.push(as_block(samples, self._width)):
            self.raw = second.samples[: second.timing[0]].copy()
            self._sense(self._memory, second)
            for resets, when, runner in order:
                if resets and tensors[resets].item():
                    runner.forget()
                if not when or tensors[when].item():
                    runner.run()
            self.time_s += 1
            yield self.time_s

    def __getitem__(self, name: str) -> Any:
        """A tensor as the newest second left it. One that packs several arrays has them as attributes."""
        tensor = self.tensors[name]
        if name not in self._layouts or self._in_numpy:
            return tensor
        parts, start = {}, 0
        for part, shape in self._layouts[name]:
            end = start + math.prod(shape)
            parts[part], start = tensor[start:end].reshape(shape) if shape else tensor.item(start), end
        return SimpleNamespace(**parts)

    def _sense(self, memory: Memory, second: Second) -> None:
        """The grid's shapes depend on the sensor, so it runs in numpy, and in float64 for a large offset."""
        as_tensor = np.asarray if self._in_numpy else np.ascontiguousarray  # a graph's numbers have an axis
        for name, values in self._grid(memory, *second).items():
            self.tensors[name] = as_tensor(values, np.float32)
