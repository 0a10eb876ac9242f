"""The reference firmware, compiled for this machine and run against stand-ins for its chips."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import firmware_bridge

SKETCH = Path(firmware_bridge.__file__).with_name("firmware") / "band"
needs_gcc = pytest.mark.skipif(not (shutil.which("gcc") and shutil.which("g++")), reason="needs gcc and g++")


def build(folder, *, has_motion):
    strict = ["-Wall", "-Wextra", "-Werror", "-fsanitize=undefined", "-fno-sanitize-recover"]
    packer, program = folder / "packer.o", folder / "band"
    subprocess.run(
        ["gcc", "-std=c99", "-pedantic", "-Wconversion", *strict, "-c", SKETCH / "packer.c", "-o", packer],
        check=True,
    )
    board = [f"-DHAS_MOTION={has_motion:d}", "-I", Path(__file__).parent]
    subprocess.run(
        ["g++", *strict, *board, packer, "-x", "c++", SKETCH / "band.ino", "-o", program], check=True
    )
    return program


def output(program, samples, command=b"", stalled=()):
    """What it sends for rows of red, IR and acceleration in g. Its loop does not run after `stalled` rows."""
    runs = [row not in stalled for row in range(len(samples))]
    counts = np.column_stack([np.rint(samples * [1, 1, 4096, 4096, 4096]), runs]).astype(int)
    text = "\n".join(" ".join(map(str, row)) for row in counts.tolist())
    return subprocess.run(
        [program, *map(str, command)], input=text.encode(), capture_output=True, check=True
    ).stdout
