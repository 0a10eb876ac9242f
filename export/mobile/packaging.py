"""Turns a bundle into the folder that an app takes. It needs no TensorFlow."""

import json
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from edge_ppg.dsp.repair import Damage

from edge_ppg.channels import CHANNELS
from edge_ppg.pipeline.grid import GRID_RATE_HZ
from edge_ppg.runtime.bundle import FILTER_RATE_HZ, Bundle
from edge_ppg.runtime.manifest import FORMAT_VERSION
from export.folder import write_folder
from export.gates import check_model, require_matched_state
from export.mobile.checks import check_readings
from export.mobile.golden import EXAMPLE_RATE_HZ, example_recording, golden_file
from export.mobile.models import Model, biomarker_heads, build_models
from export.mobile.players import litert_player, onnx_player
from export.mobile.stages.reasons import REASONS
from export.mobile.tracing.to_onnx import to_onnx
from export.mobile.tracing.to_tflite import SIGNATURE, to_tflite
from export.mobile.tracing.values import Value
from export.summary import Exported, summarise

METADATA_KEY = "edge_ppg"

_EXAMPLE = Path(__file__).with_name("example")
_EXAMPLE_FILES = ("package.json", "host.mjs", "models.mjs", "node.mjs", "main.mjs", "check.mjs")
_NETWORK_FACTS = ("ops", "parameters", "error_from_float", "training")


def write_mobile(bundle: Bundle, out: Path) -> Exported:
    """Nothing is written unless every model passes its checks, in both runtimes."""
    for network, flatbuffer in bundle.flatbuffers.items():
        check_model(network, flatbuffer)
    models, shared = build_models(bundle), _shared_description(bundle)
    descriptions = {name: _describe(model, bundle) for name, model in models.items()}
    tflite, onnx = {}, {}
    for name, model in models.items():
        text = json.dumps({"format_version": FORMAT_VERSION, "name": name, **shared, **descriptions[name]})
        tflite[name] = to_tflite(model.program, {METADATA_KEY: text})
        onnx[name] = to_onnx(model.program, name, {METADATA_KEY: text})
        require_matched_state(tflite[name], name)
    rows = [
        summarise(name, tflite[name], bundle.descriptions[model.networks[0]]["error_from_float"])
        for name, model in models.items()
    ]
    in_litert = [litert_player(content) for content in tflite.values()]
    agreement = check_readings(
        bundle, {"LiteRT": in_litert, "ONNX Runtime": [onnx_player(content) for content in onnx.values()]}
    )

    files = {
        **{f"{name}.tflite": content for name, content in tflite.items()},
        **{f"onnx/{name}.onnx": content for name, content in onnx.items()},
        "golden.json": golden_file(in_litert),
        **{f"example/{name}": (_EXAMPLE / name).read_bytes() for name in _EXAMPLE_FILES},
        "example/recording.csv": example_recording(),
    }
    write_folder(out, files, {**shared, "models": descriptions, "agreement_with_monitor": agreement})
    notes = [
        f"In {runtime}, heart rate agrees with the monitor in {found['heart_rate_bpm']:.1%} of simulated "
        f"seconds, and every checked field in at least {min(found.values()):.1%}."
        for runtime, found in agreement.items()
    ]
    command = f"cd {shlex.quote(str(out / 'example'))} && npm install && node main.mjs recording.csv"
    return Exported(rows, ["\n".join(notes), f"Try it with: {command} {EXAMPLE_RATE_HZ}"])


def _shared_description(bundle: Bundle) -> dict[str, Any]:
    return {
        "target": "mobile",
        "rate_hz": GRID_RATE_HZ,
        "channels": CHANNELS,
        "damage_kinds": [None, *(kind.name.lower() for kind in Damage)],
        "reasons": REASONS,
        "biomarker_names": [head["name"] for head in biomarker_heads(bundle).values()],
        "filter_rate_hz": FILTER_RATE_HZ,
        "filters": bundle.filters,
    }


def _describe(model: Model, bundle: Bundle) -> dict[str, Any]:
    def ends(values: Mapping[str, Value]) -> dict[str, Any]:
        meanings = model.program.meanings
        return {name: {"shape": values[name].shape, "holds": meanings[name]} for name in sorted(values)}

    return {
        "signature": SIGNATURE,
        "runs_hz": 1,
        "inputs": ends(model.program.inputs),
        "outputs": ends(model.program.outputs),
        "int8_networks": {
            name: {fact: bundle.descriptions[name][fact] for fact in _NETWORK_FACTS}
            for name in model.networks
        },
    }
