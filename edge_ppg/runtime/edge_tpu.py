"""Opens a Coral Edge TPU, and interpreters on it."""

import sys
from functools import cache
from typing import Any

from edge_ppg.errors import EdgePpgError
from edge_ppg.runtime.interpreter import Interpreter, load_delegate
from edge_ppg.runtime.quiet import quiet_stderr

COMPILED_FILE = "{}_edgetpu.tflite"
LIBRARY = {"darwin": "libedgetpu.1.dylib", "win32": "edgetpu.dll"}.get(sys.platform, "libedgetpu.so.1")
# Google's package is linked against TensorFlow 2.5, and is reported to crash every runtime from 2.12 on.
INSTALL_ADVICE = (
    "install the build from feranick/libedgetpu that matches this interpreter, not Google's package"
)


class AcceleratorError(EdgePpgError):
    """The accelerator that was asked for cannot be used."""


class EdgeTpuInterpreter(Interpreter):
    """Runs a compiled model."""

    def __init__(self, compiled: bytes) -> None:
        with quiet_stderr():
            super().__init__(model_content=compiled, experimental_delegates=[delegate()], num_threads=1)
            self.allocate_tensors()

    def invoke(self) -> None:
        """Unlike a CPU, the device can be unplugged."""
        try:
            super().invoke()
        except RuntimeError as error:
            raise AcceleratorError(f"the Edge TPU failed: {' '.join(str(error).split())}") from error

    def counterparts(self, ends: dict[str, Any]) -> dict[str, Any]:
        """Find the uncompiled model's inputs or outputs. Only their tensor names outlast compiling."""
        own = {end["name"]: end for end in (*self.get_input_details(), *self.get_output_details())}
        if lost := [name for name, end in ends.items() if end["name"] not in own]:
            raise AcceleratorError(f"a compiled model has lost its {', '.join(lost)}")
        return {name: own[end["name"]] for name, end in ends.items()}


@cache
def delegate() -> Any:
    """One for the process, which holds the device from then on."""
    try:
        return load_delegate(LIBRARY)
    except (OSError, AttributeError) as error:
        raise AcceleratorError(f"{LIBRARY} cannot be loaded ({error}): {INSTALL_ADVICE}") from None
    except ValueError:
        raise AcceleratorError(
            "no Edge TPU answers: check that it is plugged in, that no other program holds it, and that this "
            "user is in the group plugdev (USB) or apex (PCIe)"
        ) from None
