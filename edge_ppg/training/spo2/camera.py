"""The same recipe on real hypoxemia: a phone camera's three colours, from the uw-phone-oximetry data set.

A camera has no infrared, and its ratios say little. So the simple estimate that the predictor corrects is a
linear fit to the colours' DC levels and pulse sizes, which the predictor is told as well.
"""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import keras
import numpy as np

from edge_ppg.calibration.curve import Curve
from edge_ppg.calibration.labelled import Labelled
from edge_ppg.calibration.reference import ReferenceTable
from edge_ppg.errors import InputError
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.training.spo2.inference import Networks, mask_s_of, wave_steps_of
from edge_ppg.training.spo2.settings import Settings
from edge_ppg.training.spo2.stages import Plan, Trainer
from edge_ppg.training.spo2.study import Row, Study
from edge_ppg.training.spo2.windows import WindowCutter, Windows

COLOURS = ("red", "ppg", "green")
"""Blue has no channel name of its own."""
_RATE_HZ = 30
_AS_IT_IS = Curve(0.0, 1.0, 0.0)
_CORRECTION_UNIT_PCT = 5.0
_STEPS = 500
_LEARNING_RATE = 1e-4  # any faster, and the predictor learns to recognise its five people
_TITLE = "uw-phone-oximetry"

Convert = Callable[[keras.Model, keras.Model, Windows], Networks]


def read_camera(data: Path) -> Iterator[Labelled]:
    """Both hands of each person, with the median of the four oximeters, aligned with the video by row."""
    root = data / "open" / _TITLE / "data"
    if not (references := sorted(root.glob("gt/1*.csv.gz"))):
        raise InputError(f"{root} does not hold the {_TITLE} data set")
    for path in references:
        spo2_pct = ReferenceTable(path).spo2_pct()[:, 1]
        for hand in ("Left", "Right"):
            frames = np.loadtxt(root / "ppg-csv" / hand / path.name, delimiter=",", skiprows=1)
            yield Labelled(
                path.name, _RATE_HZ, ("red", "green", "ppg"), frames, spo2_pct[: len(frames) // _RATE_HZ]
            )


def score_camera(data: Path, bundle: Bundle, convert: Convert, steps: int = _STEPS) -> list[Row]:
    """Leave out each person in turn. `convert` makes a trained pair of networks int8.

    The predictor and the mask are of the bundle's kinds.
    """
    windows = WindowCutter(bundle, COLOURS)(read_camera(data))
    keras.utils.set_random_seed(0)
    trainer = Trainer(
        len(COLOURS), _with_levels(windows, windows).context.shape[1], wave_steps_of(bundle.spo2_method)
    )
    mask_s = mask_s_of(bundle.spo2_method)
    with tempfile.TemporaryDirectory() as scratch:
        study = Study(trainer, Path(scratch), Settings())
        for person in np.unique(windows.person):
            known = windows.rows(windows.person != person)
            training, tested = (
                _with_levels(known, known),
                _with_levels(windows.rows(windows.person == person), known),
            )
            ratio_fit = np.polyfit(known.plain_ratio, known.spo2_pct, 2)
            study.add(_TITLE, "training mean", np.full(len(tested.waves), known.spo2_pct.mean()), tested)
            study.add(
                _TITLE, "plain ratio, red over green", np.polyval(ratio_fit, tested.plain_ratio), tested
            )
            study.add(_TITLE, "linear fit", tested.anchor[:, 0], tested)
            study.fold(
                training,
                {_TITLE: tested},
                Plan(steps, 0, curve=_AS_IT_IS, learning_rate=_LEARNING_RATE, mask_s=mask_s),
                _AS_IT_IS,
            )
            in_int8 = convert(trainer.predictor, trainer.reconstructor, training)
            study.score("int8", in_int8, {_TITLE: tested}, mask_s, _AS_IT_IS)
            study.score("int8, predictor alone", in_int8, {_TITLE: tested}, 0, _AS_IT_IS)
    return study.rows()


def _with_levels(windows: Windows, known: Windows) -> Windows:
    """Scaled and fitted on the `known` people only."""

    def measures(of: Windows) -> np.ndarray:
        return np.column_stack([of.levels[:, :-1], np.log(of.levels[:, -1]), np.log(of.ratios)])

    def standard(of: Windows) -> np.ndarray:
        scaled = (measures(of) - measures(known).mean(axis=0)) / measures(known).std(axis=0)
        return np.column_stack([np.clip(scaled, -3, 3) / 2, np.ones(len(scaled))])

    fitted_pct = standard(windows) @ np.linalg.lstsq(standard(known), known.spo2_pct, rcond=None)[0]
    anchor = np.column_stack([fitted_pct, np.full(len(fitted_pct), _CORRECTION_UNIT_PCT)])
    context = np.column_stack([windows.context, standard(windows)[:, :-1]])
    return windows._replace(anchor=anchor.astype(np.float32), context=context.astype(np.float32))
