"""`python -m benchmarks.tracers`: our tracer beside TensorFlow's, on the very same definitions of the stages.

TensorFlow gets every help: its numpy API stands in for numpy, and what that lacks is filled in here.
"""

import gc
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from functools import partial
from io import StringIO
from typing import Any
from unittest.mock import patch

import click
import numpy as np

from benchmarks.latency.models import time_calls
from benchmarks.results.table import markdown
from edge_ppg.pipeline.arrays import Memory
from edge_ppg.pipeline.design import Design
from edge_ppg.pipeline.stages import STAGES, run_stage
from edge_ppg.pipeline.wiring import STATE
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.runtime.host import Host
from edge_ppg.runtime.interpreter import open_interpreter
from edge_ppg.runtime.quiet import quiet_stderr
from edge_ppg.simulation import Scenario, simulate
from edge_ppg.training.environment import prepare_tensorflow
from export.graph import read_ops
from export.tracing.program import trace
from export.tracing.to_tflite import to_tflite

_INSTALLS = "Ours needs only the plain install. TensorFlow's needs the `train` extra."

Converted = tuple[bytes, dict[str, Any]]
"""A graph, and the case's values for its inputs by name."""


class _Case:
    """A stage with the inputs of a real second and some memory, and what numpy makes of them."""

    def __init__(self, name: str, design: Design, host: Host) -> None:
        self.run = lambda memory, read: run_stage(
            STAGES[name], memory, design, lambda end, _: read(end, host[end])
        )
        self.inputs: dict[str, Any] = {}
        memory = Memory()
        self.run(memory, self.inputs.setdefault)
        self.state = _state_of(memory)
        self.expected = _flat([self.run(memory, self.inputs.get), _state_of(memory)])


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("stages", nargs=-1, type=click.Choice(list(STAGES)))
def main(stages: tuple[str, ...]) -> None:
    """Convert the stages named, or all that the shipped bundle runs, both ways. Prints Markdown."""
    prepare_tensorflow("Comparing tracers")
    import tensorflow  # noqa: F401  (so that its seconds of importing are not timed)

    bundle, band = Bundle.load(), simulate(Scenario(40))
    host = Host(bundle, band.rate_hz, band.channels, {step.part for step in bundle.steps}, in_numpy=True)
    list(host.push(band.samples))
    design, rows = Design(bundle.filters, bundle.judge), []
    for name in stages or dict.fromkeys(step.model for step in bundle.steps if step.model in STAGES):
        case = _Case(name, design, host)
        for tracer, convert in (("ours", _ours), ("TensorFlow", _tensorflows)):
            rows.append({"Stage": name, "Tracer": tracer} | _measured(convert, case))
    click.echo(f"{markdown(rows)}\n\n{_INSTALLS}")


def _measured(convert: Callable[[_Case], Converted], case: _Case) -> dict[str, str]:
    gc.collect()
    start_s = time.process_time()
    try:
        flatbuffer, inputs = convert(case)
    except Exception as error:  # whatever stops a tracer is the result
        return {"Builtin ops only": f"no: {str(error).strip().splitlines()[0]:.200}"}
    converting_s, interpreter = time.process_time() - start_s, open_interpreter(flatbuffer)
    for name, end in interpreter.get_signature_runner().get_input_details().items():
        interpreter.set_tensor(end["index"], np.reshape(_flat(inputs[name]), end["shape"]).astype(np.float32))
    interpreter.invoke()
    found = _flat([interpreter.get_tensor(end["index"]) for end in interpreter.get_output_details()])
    # Sorted, because each tracer orders and packs its outputs in its own way.
    agrees = np.allclose(np.sort(found), np.sort(case.expected), rtol=1e-3, atol=1e-3, equal_nan=True)
    return {
        "Builtin ops only": "yes",
        "As numpy": "yes" if agrees else "no",
        "Converting, s": f"{converting_s:.2f}",
        "Ops": str(len(read_ops(flatbuffer))),
        "A call, µs": f"{1000 * time_calls(interpreter.invoke).p50_ms:.1f}",
    }


def _ours(case: _Case) -> Converted:
    return to_tflite(trace(case.run)[0], {}), case.inputs | {STATE: case.state}


def _tensorflows(case: _Case) -> Converted:
    """Each array of the inputs and the memory is a tensor of its own, which spares it our packing."""
    import tensorflow as tf

    def stage(*tensors: Any) -> list[Any]:
        (inputs, state), memory = tf.nest.pack_sequence_as((case.inputs, case.state), tensors), Memory()
        for name, arrays in state.items():
            vars(memory.part(name)).update(arrays)
        results = case.run(memory, inputs.get)
        return [tf.cast(end, tf.float32) for end in tf.nest.flatten([results, _state_of(memory)])]

    given = {f"input_{at}": each for at, each in enumerate(tf.nest.flatten((case.inputs, case.state)))}
    with _as_numpy(tf):
        function = tf.function(stage, autograph=False).get_concrete_function(
            *(tf.TensorSpec(np.shape(each), name=name) for name, each in given.items())
        )
    with quiet_stderr(), redirect_stdout(StringIO()):
        return tf.lite.TFLiteConverter.from_concrete_functions([function], tf.Module()).convert(), given


def _state_of(memory: Memory) -> dict[str, Any]:
    return {name: dict(vars(part)) for name, part in memory.parts.items()}


def _flat(nested: Any) -> np.ndarray:
    parts = list(nested.values()) if isinstance(nested, dict) else nested
    return np.concatenate([[], *map(_flat, parts)]) if isinstance(parts, list | tuple) else np.ravel(parts)


@contextmanager
def _as_numpy(tf: Any) -> Iterator[None]:
    """Leads numpy's calls on tensors to TensorFlow's numpy, in float32, and adds the methods of arrays."""
    tnp = tf.experimental.numpy
    tnp.experimental_enable_numpy_behavior(prefer_float32=True)
    single = partial(tf.cast, dtype=tf.float32)  # masks and whole numbers too, as in our graphs

    def ufunc(_tensor: Any, function: np.ufunc, _method: str, *operands: Any) -> Any:
        name = function.__name__
        if name in logic:
            return logic[name](*(tf.cast(operand, tf.bool) for operand in operands))
        return (own.get(name) or getattr(tnp, name))(*map(single, operands))

    def matmul(left: Any, right: Any) -> Any:
        """The converter refuses the product of a vector."""
        if right.ndim == 1:
            return tf.reduce_sum(left * right, -1)
        return tf.matmul(left[None], right)[..., 0, :] if left.ndim == 1 else tf.matmul(left, right)

    def take(values: Any, indices: Any, axis: int = 0, mode: Any = "raise") -> Any:
        return tf.gather(values, np.arange(values.shape[axis]).take(indices, mode=mode), axis=axis)

    def pick(positions: Any, values: Any, axis: int) -> Any:
        within = tf.clip_by_value(single(positions), 0, values.shape[axis] - 1)
        return tf.gather(single(values), tf.cast(within, tf.int32), axis=axis)

    def of_floats(method: Callable[..., Any]) -> Callable[..., Any]:
        return lambda values, *rest, **options: method(single(values), *rest, **options)

    def operator(method: Callable[..., Any]) -> Callable[..., Any]:
        """TensorFlow's own sums of indices are left alone."""
        return lambda one, other: (
            method(one, other) if one.dtype.is_integer else method(single(one), single(other))
        )

    own: dict[str, Callable[..., Any]] = {
        "concatenate": lambda parts, axis=0: tf.concat(list(map(single, parts)), axis),
        "stack": lambda parts, axis=0: tf.stack(list(map(single, parts)), axis),
        "where": lambda mask, *sides: tf.where(tf.cast(mask, tf.bool), *map(single, sides)),
        "matmul": matmul,
        "rint": tf.round,
        "clip": of_floats(tf.clip_by_value),
    }
    logic = {"bitwise_and": tf.logical_and, "bitwise_or": tf.logical_or, "invert": tf.logical_not}
    operators = "add radd sub rsub mul rmul truediv rtruediv lt le gt ge"
    methods: dict[str, Any] = {
        **{name: of_floats(getattr(tnp, name)) for name in ("sum", "mean", "max", "min", "cumsum")},
        **{f"__{name}__": operator(getattr(tf.Tensor, f"__{name}__")) for name in operators.split()},
        "__array_ufunc__": ufunc,
        "__array_function__": lambda _tensor, function, _types, operands, options: (
            own.get(function.__name__) or getattr(tnp, function.__name__)
        )(*operands, **options),
        "__and__": lambda *masks: np.bitwise_and(*masks),
        "__or__": lambda *masks: np.bitwise_or(*masks),
        "__matmul__": operator(matmul),
        "__len__": lambda values: values.shape[0],
        "__iter__": lambda values: iter(tf.unstack(values)),
        "any": lambda values, axis=None: tf.reduce_any(values, axis),
        "argmax": lambda values, axis: single(tf.argmax(single(values), axis, tf.int32)),
        "__invert__": tf.logical_not,
        "take": take,
        "pick_from": pick,
    }
    with ExitStack() as patches:
        for name, method in methods.items():
            patches.enter_context(patch.object(tf.Tensor, name, method, create=True))
        yield


if __name__ == "__main__":
    main()
