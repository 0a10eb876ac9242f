"""The breathing network: a small U-net along the axis of candidate rates."""

import keras
from keras import layers

from edge_ppg.pipeline.outputs.breath_features import (
    BREATH_DETAIL_COUNT,
    BREATH_FEATURE_COUNT,
    CANDIDATES_PER_MIN,
)

_WIDTH = 32
_SUMMARY_WIDTH = 64
_POOL = 4


def build_network(batch_size: int | None = None) -> keras.Model:
    """Features in; a logit per candidate rate out."""
    count = len(CANDIDATES_PER_MIN)
    evidence = keras.Input((count, BREATH_FEATURE_COUNT), batch_size=batch_size, name="evidence")
    details = keras.Input((count, BREATH_DETAIL_COUNT), batch_size=batch_size, name="breath_details")

    def convolve(values: keras.KerasTensor) -> keras.KerasTensor:
        return layers.Conv2D(_WIDTH, (1, 3), padding="same", activation="relu")(values)

    fine = convolve(layers.Reshape((1, count, -1))(layers.Concatenate()([evidence, details])))
    fine = fine + convolve(fine)
    coarse = convolve(layers.MaxPooling2D((1, _POOL))(fine))
    summary = layers.Conv2D(_SUMMARY_WIDTH, coarse.shape[1:3], activation="relu")(coarse)
    coarse = convolve(
        coarse + layers.Reshape(coarse.shape[1:])(layers.Conv2D(count // _POOL * _WIDTH, 1)(summary))
    )
    fine = fine + layers.Reshape(fine.shape[1:])(layers.Conv2D(_POOL * _WIDTH, 1)(coarse))
    logits = layers.Conv2D(1, (1, 3), padding="same")(convolve(fine))
    return keras.Model(
        {"evidence": evidence, "breath_details": details}, {"rate_logits": layers.Flatten()(logits)}
    )
