"""What a command does before it imports TensorFlow."""

import os
from importlib.util import find_spec

from edge_ppg.errors import MissingExtraError


def prepare_tensorflow(purpose: str) -> None:
    """Name the extra if it is missing. Otherwise choose Keras's backend and quieten its start-up."""
    if not (find_spec("tensorflow") and find_spec("keras")):
        raise MissingExtraError(purpose, "train")
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
