"""The beat network: dilated causal convolutions over frames, with their past as explicit memory."""

import keras
from keras import layers, ops

from edge_ppg.pipeline.beat_features import FRAME_FEATURES, LOOK_AHEADS, VERDICT_WIDTH

_WIDTH = 48
_DILATIONS = (1, 2, 4, 8, 16, 1, 3)
MEMORY_SHAPE = (2 * sum(_DILATIONS), _WIDTH)
LARGEST_MEMORY = 6.0


def build_network(length: int, batch_size: int | None = None) -> keras.Model:
    """`length` frames and the memory before them in. Weights do not depend on `length`.

    Memory holds only activations that are capped, so one int8 scale suits all of it, coming and going.
    """
    frames = keras.Input((length, FRAME_FEATURES), batch_size, name="frames")
    memory = keras.Input(MEMORY_SHAPE, batch_size, name="memory")
    state, kept, start = layers.Dense(_WIDTH)(frames), [], 0
    for dilation in _DILATIONS:
        reach = 2 * dilation
        active = layers.ReLU(LARGEST_MEMORY)(layers.Dense(_WIDTH, kernel_initializer="he_normal")(state))
        joined = ops.concatenate([memory[:, start : start + reach], active], axis=1)
        taps = ops.concatenate(
            [joined[:, :length], joined[:, dilation:-dilation], joined[:, reach:]], axis=-1
        )
        state += layers.Dense(_WIDTH, kernel_initializer=keras.initializers.VarianceScaling(0.2))(taps)
        kept.append(joined[:, length:])
        start += reach
    hidden = layers.ReLU(LARGEST_MEMORY)(layers.Dense(2 * _WIDTH)(state))
    outputs = {
        "verdicts": layers.Dense(LOOK_AHEADS * VERDICT_WIDTH + 2)(hidden),
        "next_memory": ops.concatenate(kept, axis=1),
    }
    return keras.Model({"frames": frames, "memory": memory}, outputs)
