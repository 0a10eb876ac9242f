"""The checks that every model passes before it is written, whatever its target. None needs TensorFlow."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import ArrayLike

from edge_ppg.errors import EdgePpgError
from edge_ppg.pipeline.wiring import STATE_PREFIX
from edge_ppg.runtime.quiet import quiet_stderr
from export.graph import Op, read_ops, read_signature

SIMULATION_SEED = 2**31
"""Of the simulated signal that calibrates and checks each model. Apart from any that a person trains with."""

_CONTROL_FLOW = ("WHILE", "IF", "CALL", "CALL_ONCE", "STABLEHLO_WHILE")
_INTEGER_TYPES = ("int8", "int32")  # int32 holds biases and shapes


class ExportError(EdgePpgError):
    """A model failed one of the checks, so nothing was written."""


def check_model(name: str, flatbuffer: bytes, *, float_ends: bool = False) -> None:
    """Every gate that needs only the file. The other one is a `Tolerance`."""
    require_int8(flatbuffer, name, float_ends=float_ends)
    require_matched_state(flatbuffer, name)
    run_once(flatbuffer, name)


def require_int8(flatbuffer: bytes, name: str = "converted", *, float_ends: bool = False) -> list[str]:
    """Return the model's ops, or raise and name those that are not int8, which the converter lets through.

    `float_ends` allows the ops that quantize a float input and dequantize an output.
    """
    ops = read_ops(flatbuffer)
    faults = {
        f"{op.name} ({fault})"
        for op in ops
        if (fault := _fault(op)) and not (float_ends and _converts_end(op))
    }
    if faults:
        raise ExportError(f"the {name} model is not int8 throughout: it holds {', '.join(sorted(faults))}")
    return sorted({op.name for op in ops})


def require_matched_state(flatbuffer: bytes, name: str) -> None:
    """State goes back in as the bytes that came out, so both ends must mean the same by them."""
    signature = read_signature(flatbuffer)
    if signature is None:
        raise ExportError(f"the {name} model has no signature to name its inputs and outputs")
    for state, read in signature.inputs.items():
        written = signature.outputs.get(STATE_PREFIX + state, read)
        coming, going = (
            f"{end.type}{list(end.shape)} with scale {list(end.scales)} and zero {list(end.zero_points)}"
            for end in (read, written)
        )
        if coming != going:
            raise ExportError(f"the {name} model reads its state '{state}' as {coming} but writes {going}")


def run_once(flatbuffer: bytes, name: str) -> Interpreter:
    """Return an interpreter that has run the model on zeros. Some files convert and still cannot run."""
    try:
        with quiet_stderr():
            interpreter = Interpreter(model_content=flatbuffer, num_threads=1)
            interpreter.allocate_tensors()
            for end in interpreter.get_input_details():
                interpreter.set_tensor(
                    end["index"], np.full(end["shape"], end["quantization"][1], end["dtype"])
                )
            interpreter.invoke()
    except (RuntimeError, ValueError) as error:
        raise ExportError(f"the {name} model does not run: {' '.join(str(error).split())}") from error
    return interpreter


@dataclass(frozen=True)
class Tolerance:
    """How far a model may be from its float form: `least_share` of its results are `within` so many units."""

    within: float
    unit: str
    least_share: float = 0.0
    largest_mean: float | None = None

    def check(self, name: str, differences: ArrayLike, advice: str = "train for longer") -> dict[str, Any]:
        """Return the error, as the manifest and the printout take it, or raise if it is too large."""
        sizes = np.abs(np.asarray(differences, float))
        if not (sizes.size and np.isfinite(sizes).all()):
            raise ExportError(f"the {name} model gives no finite results to compare with float; {advice}")
        share, mean = float(np.mean(sizes <= self.within)), float(sizes.mean())
        if share < self.least_share:
            raise ExportError(
                f"the {name} model is within {self.within:g} {self.unit} of the float one in {share:.1%} "
                f"of cases, and {self.least_share:.0%} is required; {advice}"
            )
        if self.largest_mean is not None and mean > self.largest_mean:
            raise ExportError(
                f"the {name} model is {mean:.3g} {self.unit} from the float one on average, "
                f"and {self.largest_mean:g} is allowed; {advice}"
            )
        return {"mean": round(mean, 4), "share_within": round(share, 4), "tolerance": asdict(self)}


def _fault(op: Op) -> str | None:
    if op.is_custom:
        return "a Flex op, which needs TensorFlow to run" if op.name.startswith("Flex") else "a custom op"
    if op.name in _CONTROL_FLOW:
        return "control flow, which must be unrolled"
    others = [
        tensor.type
        for tensor in (*op.inputs, *op.outputs)
        if tensor.type not in _INTEGER_TYPES and not (tensor.type == "int64" and tensor.constant)
    ]
    return others[0] if others else None


def _converts_end(op: Op) -> bool:
    if op.name not in ("QUANTIZE", "DEQUANTIZE"):
        return False
    outer, inner = (op.inputs[0], op.outputs[0]) if op.name == "QUANTIZE" else (op.outputs[0], op.inputs[0])
    return outer.is_end and inner.type == "int8"
