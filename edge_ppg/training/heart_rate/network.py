"""The heart-rate network: a small U-net along the axis of candidate rates."""

import keras
from keras import layers

from edge_ppg.pipeline.rate_belief import BELIEF_FEATURE_COUNT, BIN_BPM, CANDIDATES_BPM
from edge_ppg.pipeline.rate_features import FEATURE_COUNT

_FINE_WIDTH = 48
_COARSE_WIDTH = 48
_SUMMARY_WIDTH = 64
_POOL = 4


def build_network(batch_size: int | None = None) -> keras.Model:
    """Features and last second's belief in; a logit per whole bpm and one for "there is a pulse" out.

    Pooling gives it reach, rather than dilation, which trains seven times slower on a CPU. Tensors are
    images one row high, the form that accelerators take.
    """
    count = len(CANDIDATES_BPM)
    evidence = keras.Input(
        (count, FEATURE_COUNT + BELIEF_FEATURE_COUNT), batch_size=batch_size, name="evidence"
    )

    def convolve(values: keras.KerasTensor, width: int) -> keras.KerasTensor:
        return layers.Conv2D(width, (1, 3), padding="same", activation="relu")(values)

    def residual(values: keras.KerasTensor) -> keras.KerasTensor:
        return layers.Add()([values, convolve(values, values.shape[-1])])

    def merge(coarser: keras.KerasTensor, finer: keras.KerasTensor) -> keras.KerasTensor:
        spread = layers.Conv2D(finer.shape[2] // coarser.shape[2] * finer.shape[3], 1)(coarser)
        return layers.Add()([finer, layers.Reshape(finer.shape[1:])(spread)])

    fine = residual(convolve(layers.Reshape((1, count, -1))(evidence), _FINE_WIDTH))
    coarse = convolve(layers.MaxPooling2D((1, _POOL))(fine), _COARSE_WIDTH)
    regions = convolve(layers.MaxPooling2D((1, _POOL))(coarse), _COARSE_WIDTH)
    summary = layers.Conv2D(_SUMMARY_WIDTH, regions.shape[1:3], activation="relu")(regions)
    coarse = residual(merge(merge(summary, regions), coarse))
    fine = residual(residual(merge(coarse, fine)))
    outputs = {
        "rate_logits": layers.Flatten()(layers.Conv2D(BIN_BPM, (1, 3), padding="same")(fine)),
        "pulse_logit": layers.Flatten()(layers.Conv2D(1, 1)(summary)),
    }
    return keras.Model({"evidence": evidence}, outputs)
