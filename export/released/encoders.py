"""The encoders behind heads from 0.2.0, whose int8 files today's export cannot make again byte for byte."""

import json
from pathlib import Path

import keras
import numpy as np

from edge_ppg.pipeline.encoder_input import EMBEDDING_WIDTH
from edge_ppg.pipeline.wiring import ENCODER
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.training.encoder.network import FIRST_WIDTH, load_network
from edge_ppg.training.encoder.settings import stored_settings

_LEAST_CORRELATION = 0.75


def released_encoder() -> Bundle:
    """A bundle of just the encoder that 0.2.0 shipped."""
    flatbuffer = Path(__file__).with_name("encoder-0.2.0.tflite").read_bytes()
    description = json.loads(Path(__file__).with_name("encoder-0.2.0.json").read_text())
    return Bundle({}, {ENCODER: flatbuffer}, {ENCODER: description})


def has_made(weights_folder: Path, embeddings: np.ndarray) -> bool:
    """Whether the folder's encoder gave these embeddings, whatever the signal was."""
    return register_correlation(weights_folder, embeddings) >= _LEAST_CORRELATION


def register_correlation(weights_folder: Path, embeddings: np.ndarray) -> float:
    """An embedding is a state and the registers that the encoder's last layers make of recent states.

    So those layers, and no others, can tell its registers from its state, as if that had been held.
    """
    network, saved = load_network(weights_folder, 1)
    if stored_settings(saved["training"]):
        return 0.0  # a later encoder, which 0.2.0 cannot have run

    def maker_of(tensor: keras.KerasTensor) -> keras.Layer:
        return next(layer for layer in network.layers if layer.output is tensor)

    last = next(
        layer for layer in network.layers if getattr(layer, "units", 0) == EMBEDDING_WIDTH - FIRST_WIDTH
    )
    hidden = maker_of(last.input)
    rows = maker_of(maker_of(hidden.input).input[1])(embeddings[:, :FIRST_WIDTH])
    told = np.array(last(hidden(np.tile(rows, hidden.input.shape[-1] // rows.shape[-1]))))
    departures = [(each - each.mean(axis=0)).ravel() for each in (told, embeddings[:, FIRST_WIDTH:])]
    return float(np.corrcoef(departures)[0, 1])
