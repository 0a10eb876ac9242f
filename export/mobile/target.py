"""`python -m export --target mobile`. With the shipped weights, it needs nothing but the plain install."""

import json
import shlex
import tempfile
from collections.abc import Collection, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from edge_ppg import Monitor, Reading
from edge_ppg.calibration.stored import CalibrationChoice
from edge_ppg.fields import QUANTITIES
from edge_ppg.pipeline.reasons import REASONS
from edge_ppg.pipeline.wiring import STATE_PREFIX
from edge_ppg.reading import ForecastBeat
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.simulation import Gestures, Scenario, simulate
from export.folder import write_folder
from export.gates import SIMULATION_SEED, ExportError, check_model
from export.mobile.agreement import TOLERANCES, agreement
from export.mobile.app_files import CAMERA, app_files
from export.mobile.joining import join
from export.mobile.player import MODEL_FILE, ONNX_FILE, Player, in_litert, in_onnx
from export.mobile.tables import fold_constants
from export.stages import trace_grid
from export.summary import Exported
from export.tracing.program import Program
from export.tracing.to_tflite import to_tflite

LEAST_SHARE = 0.95


class Sensor(NamedTuple):
    """What the export is for, as `Monitor` takes it."""

    rate_hz: float = CAMERA[0]
    channels: Sequence[str] = CAMERA[1]
    calibration: CalibrationChoice = None
    without: Collection[str] = ()


def export(bundle: Bundle, sensor: Sensor, out: Path) -> Exported:
    """Nothing is written unless the finished files give the monitor's readings."""
    for name, flatbuffer in bundle.flatbuffers.items():
        check_model(name, flatbuffer)
    with tempfile.TemporaryDirectory() as folder:
        bundle.save(Path(folder))
        monitor = Monitor(bundle=folder, **sensor._asdict())
    samples = _trial_samples(sensor)
    readings = monitor.push(samples)
    programs, manifest = _build(bundle, monitor, readings[0])

    label = {"edge_ppg": json.dumps({key: manifest[key] for key in ("rate_hz", "channels")})}
    files, runtimes = {}, {"LiteRT": in_litert}
    if find_spec("onnx") and find_spec("onnxruntime"):
        from export.tracing.to_onnx import to_onnx

        files = {ONNX_FILE.format(name): to_onnx(program, name, label) for name, program in programs.items()}
        runtimes["ONNX Runtime"] = in_onnx
    for program in programs.values():
        fold_constants(program)
    files[MODEL_FILE] = to_tflite(programs, label)

    expected = [reading.to_dict() for reading in readings]
    notes = [f"{MODEL_FILE}, {len(files[MODEL_FILE]) / 1000:.0f} kB, takes {_described(sensor)}."]
    for runtime, load in runtimes.items():
        shares = agreement(expected, Player(manifest, files, load).readings(samples))
        field = min(shares, key=shares.__getitem__)
        found = f"agrees with the monitor in {shares[field]:.1%} of simulated seconds"
        if shares[field] < LEAST_SHARE:
            raise ExportError(f"in {runtime}, {field} {found}, and {LEAST_SHARE:.0%} is required")
        notes.append(f"In {runtime}, the field that differs most {found}.")
    if len(runtimes) == 1:
        notes.append("For ONNX files too, install the 'mobile' extra.")
    rows = [[None if value != value else value for value in row] for row in samples.tolist()]
    golden = {"samples": rows, "readings": expected, "tolerances": TOLERANCES, "least_share": LEAST_SHARE}
    files["golden.json"] = json.dumps(golden, separators=(",", ":")).encode()
    write_folder(out, files | app_files(manifest, _described(sensor)), manifest)
    return Exported([], ["\n".join(notes), f"Start with: {shlex.quote(str(out / 'README.md'))}"])


def _described(sensor: Sensor) -> str:
    return f"{', '.join(sensor.channels)} at {sensor.rate_hz:g} Hz"


def _trial_samples(sensor: Sensor) -> np.ndarray:
    """Rest, movement, a short and a long gap, and a change of gain."""
    scenario = Scenario(100, sensor.rate_hz, tuple(sensor.channels), movements=[Gestures(75, 85)])
    samples = simulate(scenario, SIMULATION_SEED).samples
    times_s = np.arange(len(samples)) / sensor.rate_hz
    samples[times_s > 66.5, 0] *= 1.3
    samples[(abs(times_s - 62) < 0.06) | (abs(times_s - 92) < 0.6)] = np.nan
    return samples.round(3)


def _build(bundle: Bundle, monitor: Monitor, first: Reading) -> tuple[dict[str, Program], dict[str, Any]]:
    """The graphs of the steps that this monitor runs, and the manifest that drives a wrapper."""
    grid = trace_grid(monitor.rate_hz, monitor.channels)
    graphs = join(grid, bundle, [step for step, _ in monitor.host.runners])
    written = {name: value.shape for graph in graphs for name, value in graph.writes.items()}
    heads = {head.name: head.model for head in bundle.heads if head.model in written}
    given = written.keys() & {*TOLERANCES, *heads.values()}
    wanted = given | {name for graph in graphs for name in (graph.when, *graph.reads)}
    programs = {f"step_{index:02}": graph.program(wanted) for index, graph in enumerate(graphs)}
    ends: Mapping[str, Any] = {
        end.removeprefix(STATE_PREFIX): value.shape
        for program in programs.values()
        for end, value in (program.inputs | program.outputs).items()
    }
    return programs, {
        "target": "mobile",
        "rate_hz": monitor.rate_hz,
        "channels": monitor.channels,
        "calibration": monitor.calibration.terms if monitor.calibration else (0,) * 5,
        "tensors": ends,
        "steps": [
            {"name": name, "when": graph.when, "inputs": sorted(each.inputs), "outputs": sorted(each.outputs)}
            for graph, (name, each) in zip(graphs, programs.items(), strict=True)
        ],
        "reasons": REASONS,
        "decimals": {each.field: each.kept_decimals for each in QUANTITIES if each.field in given},
        "descriptors": ForecastBeat._fields,
        "biomarkers": heads,
        "lacking": {
            field: reason
            for field, reason in first.withheld.items()
            if field not in given and not (field == "biomarkers" and heads)
        },
    }
