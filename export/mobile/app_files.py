"""The wrappers, the page and the README that go beside the model, filled in from the manifest."""

import json
from collections.abc import Iterable, Mapping
from importlib.metadata import distribution
from pathlib import Path
from string import Template
from typing import Any

from edge_ppg.channels import SENSOR_CHANNELS
from edge_ppg.fields import QUANTITIES
from edge_ppg.reading import Reason

CAMERA = 30, ("ppg",)
"""The rate and the channels that the page gives."""

_APP = Path(__file__).with_name("app")
_WRAPPERS = ("monitor.js", "node.js", "Monitor.kt", "Monitor.swift")
_PAGE = ("index.html", "camera.js")
_TEMPLATES = ("README.md", "package.json", "monitor.d.ts")
_PAGE_NOTE = (
    "`index.html` is a pulse meter for a fingertip on the camera. Run `npm install && python3 -m http.server "
    "--bind 127.0.0.1` here, and open `http://localhost:8000`. A phone needs the folder served over HTTPS."
)


def app_files(manifest: Mapping[str, Any], sensor: str) -> dict[str, bytes]:
    """By name. The page is there only if the export is for a camera."""
    package, has_page = distribution("edge-ppg"), (manifest["rate_hz"], manifest["channels"]) == CAMERA
    facts = {
        "version": package.version,
        "sensor": sensor,
        "rate_hz": manifest["rate_hz"],
        "channels": json.dumps(manifest["channels"]),
        "page": _PAGE_NOTE
        if has_page
        else "An export with the default rate and channel has a camera pulse meter.",
        "reasons": ", ".join(f"{code} `{name}`" for code, name in enumerate(manifest["reasons"]) if code),
        "tensors": "\n".join(
            f"| `{n}` | {list(manifest['tensors'][n])} | {text} |" for n, text in _ends(manifest)
        ),
        "fields": "\n".join(f"  {quantity.field}: number | null;" for quantity in QUANTITIES),
        "channel_type": _union(SENSOR_CHANNELS),
        "reason_type": _union(Reason),
        "descriptor_type": _union(manifest["descriptors"]),
    }
    files = {name: (_APP / name).read_bytes() for name in _WRAPPERS + _PAGE * has_page}
    texts = {name: Template((_APP / name).read_text()).substitute(facts) for name in _TEMPLATES}
    texts["LICENSE"] = str(package.read_text("licenses/LICENSE"))
    return files | {name: text.encode() for name, text in texts.items()}


def _ends(manifest: Mapping[str, Any]) -> list[tuple[str, str]]:
    """The tensors that a host fills or reads."""
    ends = {
        "samples": f"One second, in columns {', '.join(manifest['channels'])}",
        "timing": "As above",
        "calibration": "An SpO2 curve's quadratic, linear and constant terms, its lowest and highest ratio",
        **dict.fromkeys(manifest["decimals"], "Reason, value"),
        "beats_s": "New beats, from the end of the second and so negative. NaN in unused slots",
        "forecast": f"Reason, then for each beat: {', '.join(manifest['descriptors'])}",
        **{tensor: f"Reason, score of {head}" for head, tensor in manifest["biomarkers"].items()},
    }
    return [(name, text) for name, text in ends.items() if name in manifest["tensors"]]


def _union(names: Iterable[str]) -> str:
    return " | ".join(map(json.dumps, names))
