"""Short training runs that each change one thing."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import tensorflow as tf

from benchmarks.encoder import probes, tasks, warm_up
from benchmarks.encoder.subject import Subject
from edge_ppg.training.encoder.playback import play
from edge_ppg.training.encoder.recipe import build_store, fit, validate
from edge_ppg.training.encoder.recordings import public_corpus
from edge_ppg.training.encoder.settings import OBJECTIVES, Settings
from edge_ppg.training.run import TrainingRun

_SHORT = Settings(steps=400, width=48)


def _toggled(name: str) -> tuple[str, Settings]:
    objectives = tuple(each for each in OBJECTIVES if (each in _SHORT.objectives) != (each == name))
    return f"{'with' if name in objectives else 'without'} {name}", replace(_SHORT, objectives=objectives)


VARIANTS = {
    "the recipe": _SHORT,
    "another seed": replace(_SHORT, seed=1),
    "without the linear fits": replace(_SHORT, has_linear_fits=False),
    "without the type-pair bias": replace(_SHORT, has_type_bias=False),
    "without weight averaging": replace(_SHORT, averages_weights=False),
    "without the curriculum": replace(_SHORT, has_curriculum=False),
    **dict(map(_toggled, OBJECTIVES)),
    "control: shuffled targets": replace(_SHORT, shuffles_targets=True),
}


def ablation(data: Path, subject: Subject) -> Iterator[dict[str, str]]:
    """After 400 steps at half width, in float, on validation people. The shift is `warm_up`'s at 20 s."""
    task, runs, strategy = tasks.age(data, subject), warm_up.runs(subject, 16), tf.distribute.get_strategy()
    patches = [example.seconds["patch"] for example in task.examples]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        store = build_store(Path(folder), _SHORT, public_corpus(data), subject.contents, strategy)
        for index, (name, settings) in enumerate(VARIANTS.items()):
            network, _ = fit(
                TrainingRun(Path(folder), str(index), {}, settings.seed), store, settings, strategy
            )
            embed = partial(play, network, output="embedding")
            probe = probes.linear_probe(task, probes.pooled(embed(patches)))
            yield {
                "recipe": name,
                "forecast, beside the median": f"{validate(network, store)['over_median']:.1%}",
                "age probe, years": f"{probes.score(task, probe):.2f}",
                "warm-up shift": f"{warm_up.shifts(runs, embed)[0][warm_up.AGES_S.index(20)]:.2f}",
            }
