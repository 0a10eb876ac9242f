"""Fine-tunes the shipped beat and spectral networks on a user's recordings, with simulation mixed in."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

import keras
import numpy as np

from edge_ppg.calibration.pairing import Pair
from edge_ppg.errors import InputError
from edge_ppg.pipeline.design import Design
from edge_ppg.pipeline.wiring import BEATS, HEART_RATE
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.training.beats import recipe as beat_recipe
from edge_ppg.training.beats.fitting import CROP_FRAMES
from edge_ppg.training.beats.network import build_network as build_beats
from edge_ppg.training.heart_rate import recipe as rate_recipe
from edge_ppg.training.heart_rate.episodes import Episode, stacked_episodes
from edge_ppg.training.heart_rate.network import build_network as build_spectral
from edge_ppg.training.heart_rate.settings import Settings
from edge_ppg.training.run import TrainingRun
from edge_ppg.training.tuning.examples import marked_pair, rate_episodes
from edge_ppg.training.tuning.scoring import FloatPulse, Outcome, Score
from edge_ppg.training.weights import DEFAULT_WEIGHTS, load_weights, save_weights

log = logging.getLogger(__name__)

_MOST_FOLDS = 3
_SPECTRAL_LEARNING_RATE = 5e-4


def tune(folder: Path, settings: Settings, recordings: Iterable[Pair]) -> Outcome:
    """Score each person on weights tuned without them. If that helps, tune on everyone and save them."""
    pairs = _usable(recordings)
    people = sorted({pair.session.person for pair in pairs})
    if len(people) < 2:
        raise InputError("leaving a person out needs usable recordings, with heart rates, of at least two")
    tuner, pulse = _Tuner(settings, pairs), FloatPulse()
    before = pulse.scores(_shipped(), pairs)
    after: dict[str, Score] = {}
    for fold in range(min(len(people), _MOST_FOLDS)):
        left_out = people[fold::_MOST_FOLDS]
        networks = tuner.tuned([person for person in people if person not in left_out])
        after |= pulse.scores(networks, [pair for pair in pairs if pair.session.person in left_out])
    outcome = Outcome(before, after)
    if outcome.has_helped:
        folder.mkdir(parents=True, exist_ok=True)
        training = {
            "settings": asdict(settings),
            "tuned_on_people": len(people),
            "validation": outcome.means(),
        }
        for name, network in tuner.tuned(people).items():
            save_weights(folder, name, network, training, tuner.design.filters)
    return outcome


class _Tuner:
    """Makes the examples once, for all the folds."""

    def __init__(self, settings: Settings, pairs: Sequence[Pair]) -> None:
        self._settings, self.design = settings, Design(Bundle.load().filters)
        rng, total_s = np.random.default_rng(settings.seed), sum(pair.session.duration_s for pair in pairs)
        self._simulated = stacked_episodes(settings.seed, range(settings.episodes), self.design)
        self._people = [pair.session.person for pair in pairs]
        self._marked = [marked_pair(pair) for pair in pairs]
        counts = (-(-settings.episodes * pair.session.duration_s // total_s) for pair in pairs)
        self._rated = [
            rate_episodes(rng, pair, count, self.design) for pair, count in zip(pairs, counts, strict=True)
        ]

    def tuned(self, people: Sequence[str]) -> dict[str, keras.Model]:
        settings, networks = self._settings, _shipped()
        chosen = [index for index, person in enumerate(self._people) if person in people]
        own = [episode for index in chosen for episode in self._rated[index]]
        episodes = Episode(
            *(np.stack([*made_up, *real]) for made_up, *real in zip(self._simulated, *own, strict=True))
        )
        marked = [each for index in chosen if (each := self._marked[index]).is_marked.any()]
        with TemporaryDirectory() as scratch:
            run = TrainingRun(Path(scratch), HEART_RATE, {}, settings.seed)
            rate_recipe.fit(
                run, networks[HEART_RATE], episodes, settings.steps, _SPECTRAL_LEARNING_RATE, settings.seed
            )
            if marked:  # a reference that gives only rates cannot place beats
                run = TrainingRun(Path(scratch), BEATS, {}, settings.seed)
                beat_recipe.tune(
                    run,
                    networks[BEATS],
                    {"own": marked},
                    settings.seed,
                    3 * settings.episodes,
                    settings.steps,
                )
        return networks


def _usable(recordings: Iterable[Pair]) -> list[Pair]:
    pairs = []
    for pair in recordings:
        if pair.lag is None or np.isnan(pair.reference_bpm).all():
            log.warning(
                f"{pair.session.name} is left out: no reference rate could be lined up with its pulse"
            )
        else:
            pairs.append(pair)
    return pairs


def _shipped() -> dict[str, keras.Model]:
    networks = {BEATS: build_beats(CROP_FRAMES), HEART_RATE: build_spectral()}
    for name, network in networks.items():
        load_weights(DEFAULT_WEIGHTS, name, network)
    return networks
