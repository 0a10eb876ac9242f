"""What a result was measured on."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path


def describe_machine() -> dict[str, str]:
    return {
        "hardware": f"{_model()}, {platform.machine()}, {os.cpu_count()} cores",
        "system": f"{platform.system()} {platform.release()}",
        "software": ", ".join(
            [
                f"Python {platform.python_version()}",
                *(f"{name} {version(name)}" for name in ("edge-ppg", "numpy")),
            ]
        ),
    }


def _model() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    # A Pi names its board last, as "Model"; a PC names its processor as "model name".
    names = (
        re.findall(r"^(?:Model|model name)\s*: (.+)", cpuinfo.read_text(), re.M) if cpuinfo.exists() else []
    )
    return names[-1] if names else platform.processor()
