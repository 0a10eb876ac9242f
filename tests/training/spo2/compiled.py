"""One trainer for all tests, because compiling its steps takes most of a short run's time."""

from functools import cache

import keras

from edge_ppg.pipeline.oximetry.frame import CONTEXT_WIDTH
from edge_ppg.training.spo2.stages import Trainer


@cache
def _first():
    keras.utils.set_random_seed(0)
    trainer = Trainer(2, CONTEXT_WIDTH)
    return trainer, trainer.weights


def untrained(*_):
    trainer, trainer.weights = _first()
    return trainer
