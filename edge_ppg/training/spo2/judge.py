"""Fits the SpO2 judge, on pairs that the predictor has not seen, and calibrates it on other people's."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf
from keras import ops
from scipy import signal

from edge_ppg.calibration.curve import MAXIM
from edge_ppg.pipeline.oximetry.candidates import RATIO_STEP, RATIOS
from edge_ppg.pipeline.oximetry.frame import Frame, Framed
from edge_ppg.pipeline.oximetry.judgement import (
    FAR_OFF_RATIO,
    NO_PREDICTION,
    Prediction,
    Verdict,
    choose_ratio,
    weigh_candidates,
)
from edge_ppg.pipeline.oximetry.window import SPO2_WINDOW_S
from edge_ppg.pipeline.wiring import Step
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.runtime.host import Host
from edge_ppg.runtime.runners import GraphRunner, Tensors
from edge_ppg.training.run import TrainingRun
from edge_ppg.training.spo2.inference import Batch, Networks, ask_predictor, masks, mended
from edge_ppg.training.spo2.networks import build_judge
from edge_ppg.training.spo2.pairs import Pair
from edge_ppg.training.spo2.windows import Hosts, Windows

_KEPT_EVERY_S = 2  # windows closer than that are nearly the same
_INFLATED = 1.25
_BATCH_SIZE = 96
_LEARNING_RATE = 6e-3
_SIZE_WEIGHT = 0.3
_TEMPERATURES = np.geomspace(0.8, 2, 10)


class Examples(NamedTuple):
    """A row for each second: the judge's inputs, its right answers, and the predictor's."""

    candidates: Any
    facts: Any
    ratio: Any
    is_own_size: Any
    predicted: Any
    error_pct: Any

    def verdicts(self, outputs: Mapping[str, np.ndarray]) -> Verdict:
        """What the monitor makes of the judge's outputs for each."""
        given = (
            self.predicted,
            self.error_pct,
            outputs["ratio_logits"][:, None],
            outputs["size_logit"][:, None],
        )
        rows = [
            choose_ratio(NO_PREDICTION._replace(ratio=predicted, error_pct=error_pct), *logits)["verdict"]
            for predicted, error_pct, *logits in zip(*given, strict=True)
        ]
        return Verdict(*np.transpose(rows))


def judged_seconds(pairs: Iterable[Pair], bundle: Bundle, networks: Networks, mask_s: int | None) -> Examples:
    """`bundle` supplies the stages, and the networks that find the pulse."""
    hosts = Hosts(bundle, "colours")
    tensors: Tensors = {}
    weigher = GraphRunner(bundle, Step(weigh_candidates.__name__, "spo2"), tensors)
    rows: list[Examples] = []
    for index, pair in enumerate(pairs):
        asked = list(_asked_seconds(hosts.fresh(pair.recording), pair, weigher.reads))
        if not asked:
            continue
        windows = _windows(asked)
        batch = Batch.of(windows)
        answers = ask_predictor(networks, batch, mended(networks, batch, masks(windows, mask_s)))
        changes = windows.spreads[:, 0] * answers["correction"][:, 0]
        errors_pct = np.exp(answers["log_error"][:, 0])
        ratios, heights_pct = MAXIM.ratio(pair.recording.window_means()), _pulse_heights_pct(pair)
        for second, change, error_pct in zip(asked, changes, errors_pct, strict=True):
            if second.is_first:
                weigher.clear()
            predicted = second.frame.ratios[0] + change
            prediction = Prediction(predicted, change, error_pct, second.framed.unasked_s, is_plain=0)
            tensors.update(second.tensors, prediction=np.array(prediction, np.float32))
            weigher.run()
            if (second.start_s + index) % _KEPT_EVERY_S == 0:
                is_own_size = second.perfusion_pct < _INFLATED * heights_pct[second.start_s]
                inputs = tensors["candidates"].astype(np.float16), tensors["facts"]
                rows.append(Examples(*inputs, ratios[second.start_s], is_own_size, predicted, error_pct))
    return Examples(*map(np.array, zip(*rows, strict=True)))


class _Second(NamedTuple):
    start_s: int
    """Of its window."""
    is_first: bool
    """Since the band came on."""
    frame: Frame
    framed: Framed
    perfusion_pct: float
    tensors: Tensors


def _asked_seconds(host: Host, pair: Pair, names: Collection[str]) -> Iterator[_Second]:
    is_first = True
    for time_s in host.push(pair.recording.samples):
        is_first = is_first or bool(host["spo2_restarts"].item())
        if host["spo2_asks"].item():
            tensors = {name: host.tensors[name] for name in names if name in host.tensors}
            parts = host["frame"], host["framed"], host["measure"].perfusion_pct
            yield _Second(time_s - SPO2_WINDOW_S, is_first, *parts, tensors)
            is_first = False


def _windows(seconds: list[_Second]) -> Windows:
    def column(tensor: str, part: str) -> np.ndarray:
        return np.array([getattr(getattr(second, tensor), part) for second in seconds], np.float32)

    waves, ratios, spreads = (column("frame", part) for part in ("waves", "ratios", "spreads"))
    framed = (column("framed", part) for part in ("context", "rate_step", "quality", "mask"))
    return Windows._make([waves, ratios, spreads, np.hstack([ratios, spreads]), *framed, *[None] * 4])


def _pulse_heights_pct(pair: Pair) -> np.ndarray:
    """For each window, the perfusion that it would have had with no artefact."""
    rate_hz, light = round(pair.recording.rate_hz), pair.still_ir
    band = signal.butter(3, (0.5, 5), "bandpass", fs=rate_hz, output="sos")
    wave = signal.sosfilt(band, 100 * (light / light[0] - 1))
    windows = np.lib.stride_tricks.sliding_window_view(wave, SPO2_WINDOW_S * rate_hz)[::rate_hz]
    return np.median(np.ptp(windows.reshape(len(windows), -1, 2 * rate_hz), axis=-1), axis=-1)


def fit_judge(scratch: Path, examples: Examples, steps: int, seed: int) -> keras.Model:
    """By the likelihood of the true ratio, shared between the two candidates beside it."""
    run = TrainingRun(scratch, "judge", {"steps": steps, "examples": len(examples.ratio)}, seed)
    network = build_judge()
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, steps, warmup_target=_LEARNING_RATE, warmup_steps=1 + steps // 50
    )
    optimizer = keras.optimizers.AdamW(schedule, weight_decay=0.1, beta_2=0.99, global_clipnorm=1.0)
    optimizer.build(network.trainable_variables)
    shares = np.maximum(1 - abs(RATIOS - examples.ratio.clip(RATIOS[0], RATIOS[-1])[:, None]) / RATIO_STEP, 0)
    columns = (
        examples.candidates,
        examples.facts,
        shares.astype("f"),
        examples.is_own_size[:, None].astype("f"),
    )

    @tf.function(jit_compile=True, autograph=False)
    def descend(candidates: Any, facts: Any, true_shares: Any, is_own_size: Any) -> Any:
        with tf.GradientTape() as tape:
            outputs = network([ops.cast(candidates, "float32"), facts])
            loss = ops.mean(ops.categorical_crossentropy(true_shares, outputs["ratio_logits"], True))
            loss += _SIZE_WEIGHT * ops.mean(ops.binary_crossentropy(is_own_size, outputs["size_logit"], True))
        optimizer.apply(tape.gradient(loss, network.trainable_variables), network.trainable_variables)
        return loss

    def step(rng: np.random.Generator) -> float:
        chosen = rng.integers(len(shares), size=_BATCH_SIZE)
        return float(descend(*(column[chosen] for column in columns)))

    run.fit(step, steps, [*network.variables, *optimizer.variables])
    return network


def in_float(network: keras.Model, examples: Examples) -> dict[str, np.ndarray]:
    """The judge's outputs."""
    return network.predict([examples.candidates, examples.facts], 512, verbose=0)


def calibrate(network: keras.Model, examples: Examples) -> float:
    """Soften its scores by the temperature at which its chances best foretell which values are far off."""
    outputs = in_float(network, examples)

    def surprise(temperature: float) -> float:
        verdicts = examples.verdicts(outputs | {"ratio_logits": outputs["ratio_logits"] / temperature})
        is_near = abs(examples.predicted + verdicts.correction - examples.ratio) < FAR_OFF_RATIO
        return -np.log(np.where(is_near, verdicts.chance, 1 - verdicts.chance).clip(1e-4)).mean()

    temperature, last = min(_TEMPERATURES, key=surprise), network.get_layer("score")
    last.set_weights([weights / temperature for weights in last.get_weights()])
    return float(temperature)
