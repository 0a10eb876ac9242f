"""What int8 saves over float, and what the encoder's cached step saves over encoding its whole window."""

import warnings
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import asdict
from io import StringIO

import keras
import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

from benchmarks.latency.models import time_calls
from benchmarks.latency.timing import Cost
from benchmarks.results.table import Row, Table
from edge_ppg.pipeline.beat_features import FRAMES_PER_S
from edge_ppg.pipeline.oximetry.frame import CONTEXT_WIDTH
from edge_ppg.pipeline.oximetry.window import RED_IR
from edge_ppg.pipeline.wiring import BEATS, PREDICTOR, RATIO_JUDGE, RECONSTRUCTOR
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.runtime.quiet import quiet_stderr
from edge_ppg.training.beats import network as beats
from edge_ppg.training.breathing import network as breathing
from edge_ppg.training.encoder import network as encoder
from edge_ppg.training.heart_rate import network as heart_rate
from edge_ppg.training.spo2.networks import build_judge, build_predictor, build_reconstructor
from edge_ppg.training.weights import DEFAULT_WEIGHTS, load_weights
from export.quantize import quantize, with_listed_inputs


def precision_tables() -> Iterator[Table]:
    """Of the shipped models, because a bundle holds no float weights."""
    shipped = Bundle.load().flatbuffers
    networks = {
        BEATS: with_listed_inputs(beats.build_network(FRAMES_PER_S, batch_size=1), "verdicts", "next_memory"),
        "heart_rate": heart_rate.build_network(batch_size=1),
        "encoder": _encoder(length_s=1),
        "breathing": breathing.build_network(batch_size=1),
        PREDICTOR: build_predictor(len(RED_IR), CONTEXT_WIDTH, batch_size=1),
        RECONSTRUCTOR: build_reconstructor(len(RED_IR), batch_size=1),
        RATIO_JUDGE: build_judge(batch_size=1),
    }
    rows: dict[str, Row] = {}
    for name, network in networks.items():
        if name != "encoder":
            load_weights(DEFAULT_WEIGHTS, name, network)
        in_float = _unquantized(network)
        int8_ms, float_ms = _invocation(shipped[name]).p50_ms, _invocation(in_float).p50_ms
        rows[name] = {
            "int8_ms": int8_ms,
            "float_ms": float_ms,
            "float_over_int8": float_ms / int8_ms,
            "int8_kb": round(len(shipped[name]) / 1000),
            "float_kb": round(len(in_float) / 1000),
        }
    notes = ["The median time of the shipped networks in the same interpreter, without conversion of inputs."]
    yield Table("precision", "Int8 against float", "Model", rows, notes)

    whole, random = _encoder(encoder.BAND_S), np.random.default_rng(0)
    example = {tensor.name: random.standard_normal(tensor.shape, np.float32) for tensor in whole.inputs}
    step, window = _invocation(shipped["encoder"]), _invocation(quantize(whole, [example]))
    rows = {
        name: asdict(cost) | {"of_one_step": cost.p50_ms / step.p50_ms}
        for name, cost in (("One step, with its memory", step), (f"All {encoder.BAND_S} s again", window))
    }
    yield Table("steps", "One step against a whole window", "Int8 encoder", rows)


def _encoder(length_s: int) -> keras.Model:
    network, _ = encoder.load_network(DEFAULT_WEIGHTS, length_s, batch_size=1)
    return with_listed_inputs(network, "embedding", "forecast", "next_memory")


def _unquantized(network: keras.Model) -> bytes:
    with quiet_stderr(), redirect_stdout(StringIO()), warnings.catch_warnings(action="ignore"):
        return tf.lite.TFLiteConverter.from_keras_model(network).convert()


def _invocation(flatbuffer: bytes) -> Cost:
    interpreter, random = Interpreter(model_content=flatbuffer, num_threads=1), np.random.default_rng(0)
    with quiet_stderr():
        interpreter.allocate_tensors()
    for details in interpreter.get_input_details():
        values = random.standard_normal(details["shape"]).astype(details["dtype"])
        interpreter.set_tensor(details["index"], values)
    return time_calls(interpreter.invoke)
