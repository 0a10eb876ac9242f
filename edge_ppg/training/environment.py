"""How a command loads TensorFlow."""

import os
from importlib import import_module
from importlib.util import find_spec

from edge_ppg.errors import MissingExtraError
from edge_ppg.runtime.quiet import quiet_stderr


def prepare_tensorflow(purpose: str) -> None:
    """Name the extra if it is missing. Otherwise load it quietly, as Keras's backend."""
    if not (find_spec("tensorflow") and find_spec("keras")):
        raise MissingExtraError(purpose, "train")
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    with quiet_stderr():
        import_module("tensorflow").get_logger().setLevel("ERROR")
