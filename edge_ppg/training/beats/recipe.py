"""Trains the beat network: first without the three watch wearers, then briefly with them.

Leaving one of them out then takes only the short second phase.
"""

import json
from dataclasses import asdict
from pathlib import Path

import keras

from edge_ppg.pipeline.design import Design
from edge_ppg.pipeline.wiring import BEATS
from edge_ppg.training.beats.clips import Sources
from edge_ppg.training.beats.episodes import episode_store
from edge_ppg.training.beats.fitting import CROP_FRAMES, fit
from edge_ppg.training.beats.network import build_network
from edge_ppg.training.beats.recordings import WATCH_SET, marked_sources
from edge_ppg.training.beats.settings import Settings
from edge_ppg.training.filter_design import design_filters
from edge_ppg.training.run import TrainingRun
from edge_ppg.training.weights import load_weights, save_weights

FIRST_PHASE = "beats_first_phase"
_PEAK_LEARNING_RATE, _TUNING_RATE = 4e-3, 1e-3
_SECOND_PHASE_SHARE = 8  # it has this many times fewer episodes and steps


def train(folder: Path, settings: Settings, data: Path | None, first_phase: Path | None = None) -> None:
    """Train, or go on training, in `folder`. `first_phase` is the folder of an earlier run, to start from."""
    sources, filters = marked_sources(data, settings.held_out) if data else {}, design_filters()
    recipe = json.loads(json.dumps(asdict(settings) | {"sources": [*sources, "simulated"]}))
    if not first_phase and not (folder / f"{FIRST_PHASE}.json").exists():
        run, network = TrainingRun(folder, FIRST_PHASE, recipe, settings.seed), build_network(CROP_FRAMES)
        unwatched = {name: recordings for name, recordings in sources.items() if name != WATCH_SET}
        episodes = episode_store(
            run.scratch / "episodes.npy", settings.episodes, settings.seed, unwatched, Design(filters)
        )
        fit(run, network, episodes, settings.steps, _PEAK_LEARNING_RATE)
        save_weights(folder, FIRST_PHASE, network, {"settings": recipe}, filters)
        del episodes  # Windows cannot delete a mapped file
        run.finish()

    run, network = TrainingRun(folder, BEATS, recipe, settings.seed + 1), build_network(CROP_FRAMES)
    load_weights(first_phase or folder, FIRST_PHASE, network)
    counts = (-(-count // _SECOND_PHASE_SHARE) for count in (2 * settings.episodes, settings.steps))
    tune(run, network, sources, settings.seed + 1, *counts)
    save_weights(folder, BEATS, network, {"settings": recipe}, filters)
    run.finish()


def tune(
    run: TrainingRun, network: keras.Model, sources: Sources, seed: int, episodes: int, steps: int
) -> None:
    """Go on from trained weights, on these sources with simulation mixed in."""
    store = episode_store(run.scratch / "episodes.npy", episodes, seed, sources, Design(design_filters()))
    fit(run, network, store, steps, _TUNING_RATE)
