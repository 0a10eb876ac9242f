"""Short training runs that each change one thing."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.accuracy.forecasts import both
from benchmarks.encoder import probes, tasks
from benchmarks.encoder.subject import Subject
from edge_ppg.training.corpus import open_corpus
from edge_ppg.training.encoder.playback import play
from edge_ppg.training.encoder.recipe import build_store, fit, validate
from edge_ppg.training.encoder.settings import AUXILIARY_OBJECTIVES, Settings
from edge_ppg.training.encoder.skill import Skill
from edge_ppg.training.run import TrainingRun

_PLAIN = Settings(steps=800, objectives=("forecast",))
VARIANTS = {
    "forecast loss alone": _PLAIN,
    "the same, another seed": replace(_PLAIN, seed=1),
    "without the curriculum": replace(_PLAIN, has_curriculum=False),
    **{f"with {name}": replace(_PLAIN, objectives=("forecast", name)) for name in AUXILIARY_OBJECTIVES},
    "control: no forecast loss": replace(_PLAIN, objectives=AUXILIARY_OBJECTIVES),
    "control: shuffled targets": replace(_PLAIN, shuffles_targets=True),
}


def ablation(data: Path, subject: Subject) -> Iterator[dict[str, str]]:
    """After 800 steps, in float: validation skill over persistence / the median, and a probe's error."""
    task = tasks.age(data, subject)
    patches = [example.seconds["patch"] for example in task.examples]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        store = build_store(Path(folder), _PLAIN, open_corpus(data), subject.contents)
        for index, (name, settings) in enumerate(VARIANTS.items()):
            network = fit(TrainingRun(Path(folder), str(index), {}, settings.seed), store, settings)
            scores = list(validate(network, store).values())
            probe = probes.linear_probe(task, probes.pooled(play(network, patches, "embedding")))
            yield {
                "recipe": name,
                "nine descriptors": both(Skill(*scores[:2])),
                "interval": both(Skill(*scores[2:])),
                "age probe, years": f"{probes.score(task, probe):.2f}",
            }
