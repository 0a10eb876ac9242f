"""The optimizer that the recipes share."""

from collections.abc import Sequence

import keras


def warm_cosine_adamw(
    variables: Sequence[keras.Variable],
    steps: int,
    peak_rate: float,
    weight_decay: float,
    kind: type[keras.optimizers.AdamW] = keras.optimizers.AdamW,
) -> keras.optimizers.Optimizer:
    """A `kind` of AdamW, built for `variables`, whose rate rises briefly and then falls to nearly nothing."""
    warm_up = steps // 30
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, steps - warm_up, 0.005, warmup_target=peak_rate, warmup_steps=warm_up
    )
    optimizer = kind(schedule, weight_decay=weight_decay, beta_2=0.99, global_clipnorm=1.0)
    optimizer.build(variables)
    return optimizer
