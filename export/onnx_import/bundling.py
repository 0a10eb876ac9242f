"""Takes an ONNX file through conversion and the gates into a bundle."""

import hashlib
import os
import shlex
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

from edge_ppg.errors import EdgePpgError
from edge_ppg.imported import INPUT_NAME, MODEL_NAME, as_windows
from edge_ppg.model_windows import Preprocessing
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.runtime.int8_model import Int8Model
from export.description import describe
from export.folder import write_folder
from export.gates import ExportError, Tolerance, check_model
from export.onnx_import.examples import prepared_examples, recorded_examples
from export.onnx_import.float_model import FloatModel, one_line
from export.onnx_import.settings import Settings
from export.summary import Exported, summarise_bundle

_STDOUT, _STDERR = 1, 2


def export(settings: Settings, out: Path) -> Exported:
    """Write the bundle to `out`. Nothing is written unless the model passes every gate."""
    original = FloatModel(settings.onnx_file, settings.outputs)
    rate_hz, steps = settings.model_rate_hz, None
    if settings.has_prepared_windows:
        examples = prepared_examples(settings)
        shape = original.shape_like(examples.check.shape[1:])
    else:
        shape = original.window_shape(round(settings.window_s * rate_hz) if settings.window_s else None)
        preprocessing = Preprocessing(rate_hz, max(shape), settings.band_hz or Preprocessing.band_hz)
        examples, steps = recorded_examples(settings, preprocessing), preprocessing.described()
    calibration, check = as_windows(examples.calibration, shape), as_windows(examples.check, shape)

    on_calibration = original(calibration)
    flatbuffer, parameters = _convert_apart(original.path, original.input_name, calibration, on_calibration)
    check_model(MODEL_NAME, flatbuffer)
    errors = _errors(Int8Model(flatbuffer), check, original(check), on_calibration, settings.tolerance_pct)

    with settings.onnx_file.open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
    description = describe(
        flatbuffer,
        units={INPUT_NAME: "z-score" if steps else "as prepared"}
        | dict.fromkeys(errors, "as in the ONNX file"),
        runs_hz=rate_hz / max(shape),
        parameters=parameters,
        error=max(errors.values(), key=lambda error: error["mean"]),
        training={
            "imported_from": {"file": settings.onnx_file.name, "sha256": checksum},
            "calibration_windows": len(calibration),
            "check_windows": len(check),
            "checked_on": examples.held_out,
        },
    )
    time_axis = shape.index(max(shape))
    description["error_by_output"] = errors
    description["window"] = {
        "rate_hz": rate_hz,
        "length": max(shape),
        "layout": ["batch", *("time" if axis == time_axis else "channel" for axis in range(len(shape)))],
        "preprocessing": steps,
    }
    bundle = Bundle({}, {MODEL_NAME: flatbuffer}, {MODEL_NAME: description})
    write_folder(out, bundle.files(), bundle.manifest())

    outputs = (
        f"{name} {description['outputs'][name]}, {error['mean']:.1f}%" for name, error in errors.items()
    )
    notes = [
        f"Quantized on {len(calibration)} windows of {max(shape) / rate_hz:g} s, and checked on {len(check)} "
        f"from {examples.held_out}.\nMean error by output: {'; '.join(outputs)}",
        f"Time it with: python -m benchmarks.run --bundle {shlex.quote(str(out))}\n"
        f"Run it from Python with: edge_ppg.imported.ImportedModel({str(out)!r})",
    ]
    return Exported(summarise_bundle(bundle), notes)


def _errors(
    model: Int8Model,
    check: np.ndarray,
    expected: Mapping[str, np.ndarray],
    on_calibration: Mapping[str, np.ndarray],
    tolerance_pct: float,
) -> dict[str, dict[str, Any]]:
    """Against how much an output varies between windows: an offset that all share would hide the error."""
    tolerance = Tolerance(2 * tolerance_pct, "% of spread", least_share=0.9, largest_mean=tolerance_pct)
    results = [model(**{INPUT_NAME: window[None]}) for window in check]
    errors = {}
    for name, in_float in expected.items():
        spread = np.sqrt(np.concatenate([in_float, on_calibration[name]]).var(axis=0, dtype=float).mean())
        if not spread:
            raise ExportError(f"the output {name!r} is the same for every window, so it cannot be checked")
        misses = (np.concatenate([result[name] for result in results]) - in_float).reshape(len(check), -1)
        advice = f"that is for {name!r}: quantize on more people, omit it with --output, or raise --tolerance"
        errors[name] = tolerance.check(MODEL_NAME, 100 * np.sqrt(np.mean(misses**2, axis=1)) / spread, advice)
    return errors


def _convert_apart(*arguments: Any) -> tuple[bytes, int]:
    """The converters print freely, exit when they fail and can crash, so they get a process of their own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        try:
            return pool.submit(_convert_quietly, *arguments).result()
        except BrokenProcessPool as error:
            raise ExportError("the converter crashed on this model, or ran out of memory") from error


def _convert_quietly(*arguments: Any) -> tuple[bytes, int]:
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, _STDOUT)
    os.dup2(nowhere, _STDERR)
    try:
        from export.onnx_import.conversion import convert

        return convert(*arguments)
    except EdgePpgError:
        raise
    except (Exception, SystemExit) as error:
        raise ExportError(f"the converter failed: {type(error).__name__}: {one_line(error)}") from None
