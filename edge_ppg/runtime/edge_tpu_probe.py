"""Tries the Edge TPU in a process of its own, because a libedgetpu built for another interpreter crashes."""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from edge_ppg.errors import EdgePpgError
from edge_ppg.runtime.edge_tpu import COMPILED_FILE, INSTALL_ADVICE, LIBRARY, AcceleratorError, delegate
from edge_ppg.runtime.int8_model import Int8Model
from edge_ppg.runtime.manifest import read_checked

_TIMEOUT_S = 30
_TRIALS = 8
_INPUT_SPREAD_STEPS = 16
_LARGEST_MEAN_DIFFERENCE_STEPS = 8  # rounding gives one or two, and a wrong result tens
_VERDICT = "verdict:"

_passed: set[tuple[bytes, ...]] = set()


def require_edge_tpu(compiled: Mapping[str, bytes], folder: Path) -> None:
    """Raise `AcceleratorError` unless the compiled models run on an Edge TPU, and agree with the CPU."""
    key = tuple(compiled.values())
    if key in _passed:
        return
    # A device serves one process, so once this one holds it, no other can try it.
    problem = _problem(folder) if delegate.cache_info().currsize else _problem_in_child(folder)
    problems = [problem] if problem else []
    if not compiled:
        problems.append(
            "the bundle has no compiled models: give --bundle one from `python -m export --target coral`, "
            "made where edgetpu_compiler is installed"
        )
    if problems:
        raise AcceleratorError(f"the Coral accelerator cannot be used: {'. Also, '.join(problems)}")
    _passed.add(key)


def _problem_in_child(folder: Path) -> str:
    # The child imports what this process did, and nothing from the working folder, which may be the bundle.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-m", __name__, folder],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            env=environment,
            timeout=_TIMEOUT_S,
        )
    except subprocess.TimeoutExpired:
        return f"{LIBRARY} did not answer in {_TIMEOUT_S:g} s: unplug the device and plug it in again"
    _, has_verdict, problem = child.stdout.rpartition(_VERDICT)
    if has_verdict and (problem.strip() or not child.returncode):
        return problem.strip()
    ending = signal.strsignal(-child.returncode) if child.returncode < 0 else f"status {child.returncode}"
    return f"{LIBRARY} crashed ({ending}): {INSTALL_ADVICE}"


def _problem(folder: Path) -> str:
    """Empty if all is well."""
    try:
        delegate()
        manifest, files = read_checked(folder)
        for name in manifest["models"]:
            if (compiled := files.get(COMPILED_FILE.format(name))) is None:
                continue
            flatbuffer = files[f"{name}.tflite"]
            steps = difference_steps(Int8Model(flatbuffer), Int8Model(flatbuffer, compiled))
            if steps > _LARGEST_MEAN_DIFFERENCE_STEPS:
                return (
                    f"the {name} model gives other results on it than on the CPU, by {steps:.0f} int8 steps"
                )
    except EdgePpgError as error:
        return str(error)
    except (RuntimeError, ValueError) as error:
        return (
            f"{LIBRARY} refused a model ({' '.join(str(error).split())}): "
            "it may not match this version of the interpreter or of the compiler"
        )
    return ""


def difference_steps(first: Int8Model, second: Int8Model) -> float:
    """The mean difference on random inputs, in the output where it is largest."""
    random = np.random.default_rng(0)
    differences: dict[str, list[float]] = {}
    for _ in range(_TRIALS):
        inputs = {
            name: random.normal(0, _INPUT_SPREAD_STEPS * first.scale(name), shape)
            for name, shape in first.input_shapes.items()
        }
        expected = first(**inputs)
        for name, values in second(**inputs).items():
            differences.setdefault(name, []).append(
                np.abs(values - expected[name]).mean() / first.scale(name)
            )
    return float(max(map(np.mean, differences.values())))


if __name__ == "__main__":
    print(_VERDICT, _problem(Path(sys.argv[1])), flush=True)
