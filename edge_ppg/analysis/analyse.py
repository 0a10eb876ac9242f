"""One call for a whole array, table or file."""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import tee
from pathlib import Path
from typing import Any

import numpy as np

from edge_ppg.analysis.overview.history import gather
from edge_ppg.analysis.overview.row import summary_row
from edge_ppg.analysis.plot import plot_beats
from edge_ppg.calibration.stored import CalibrationChoice
from edge_ppg.channels import ACCELERATION_CHANNELS
from edge_ppg.errors import InputError
from edge_ppg.fields import QUANTITIES
from edge_ppg.hindsight.table import BeatTable
from edge_ppg.io.bands.readings import BandReading
from edge_ppg.io.files.sessions import file_on_disk
from edge_ppg.io.frames import is_frame, open_frame
from edge_ppg.io.monitor_options import MonitorOptions
from edge_ppg.io.source import SampleSource
from edge_ppg.pipeline.seconds import as_block
from edge_ppg.reading import Reading
from edge_ppg.recordings.recording import is_recording
from edge_ppg.recordings.replay import FileOptions, Replay, replay_file, replay_samples

Channels = Sequence[str] | Mapping[str, str | int] | None

_OPTIONS_AS_ARGUMENTS = {
    r"--channel (\w+)=none": r"channels={'\1': 'none'}",
    r"--channel (\w+)=(\w+)": r"channels={'\1': \2}",
    r"--channel": "channels",
    r"--rate( HZ)?": "rate_hz",
    r"--acceleration( FILE)?": "acceleration",
    r"--band": "band=",
}


class Analysis(Sequence[Reading]):
    """A reading for each second, which can also be had as columns, as beats or as figures."""

    def __init__(self, replay: Replay) -> None:
        first, second = tee(replay.readings)
        (self._history,) = gather(first, replay.band_name, with_tape=True).values()
        self._taken: list[BandReading] = list(second)
        self._readings = [taken.reading for taken in self._taken]

    def __len__(self) -> int:
        return len(self._readings)

    def __getitem__(self, index: Any) -> Any:
        return self._readings[index]

    def __repr__(self) -> str:
        return f"<Analysis of {len(self)} s of {', '.join(self._history.channels)}>"

    @property
    def beats_s(self) -> np.ndarray:
        """Every beat's time. Beats are missing where the signal is bad, so not every step is an interval."""
        return np.array(self._history.beats_s)

    @property
    def beats(self) -> BeatTable:
        """`beat_table` without pandas: call its `columns` or `records`."""
        return self._history.beats

    def beat_table(self) -> Any:
        """A DataFrame of the beats found with hindsight: trusted interval, kind, timing error and shape."""
        import pandas

        return pandas.DataFrame(self.beats.columns())

    def hrv(self, start_s: float | None = None, end_s: float | None = None) -> dict[str, Any]:
        """From the normal-to-normal intervals of a span. `withheld` says why a figure is None."""
        from edge_ppg.analysis.hrv.figures import variability_of  # scipy.signal is slow to import

        return variability_of(self._history, start_s, end_s).figures()

    def plot(self, start_s: float | None = None, end_s: float | None = None) -> Any:
        """A matplotlib figure of a span: the pulse with its beats by kind, and the intervals below."""
        return plot_beats(self._history, start_s, end_s)

    def columns(self) -> dict[str, Any]:
        """The fields of `Reading.to_dict`. Numbers come as arrays, with NaN where they are withheld."""
        records = [taken.to_dict() for taken in self._taken]
        names = dict.fromkeys(name for record in records for name in record)
        columns: dict[str, Any] = {name: [record.get(name) for record in records] for name in names}
        numbers = {quantity.field for quantity in QUANTITIES} | {
            n for n in names if n.endswith(("_pct", "_bpm"))
        }
        columns |= {name: np.array(columns[name], float) for name in numbers}
        columns["time_s"] = np.array(columns["time_s"])
        if "time_utc" in columns:
            columns["time_utc"] = [reading.time_utc for reading in self._readings]
        return columns

    def to_pandas(self) -> Any:
        """`columns` as a DataFrame. pandas must be installed."""
        import pandas

        return pandas.DataFrame(self.columns())

    def summary(self) -> dict[str, Any]:
        """The row that `edge-ppg run FOLDER` gives a recording: medians, coverage and desaturations."""
        return summary_row(self._history)


def analyse(
    source: Any,
    rate_hz: float | None = None,
    channels: Channels = None,
    *,
    acceleration: Any = None,
    bundle: str | Path | None = None,
    calibration: CalibrationChoice = None,
    without: Collection[str] = (),
    accelerator: str | None = None,
    band: str | int | None = None,
    profile: str | Path | None = None,
) -> Analysis:
    """Run a `Monitor` over an array, a dict of arrays, a pandas DataFrame, or any file that edge-ppg reads.

    An array needs `rate_hz`, and a list of `channels` unless it is one pulse wave. A file or a DataFrame
    needs them only where its own names and times do not tell; there, `channels` maps a channel to a column.
    `acceleration` is a table's path or, for a DataFrame, another one; for an array, it is (samples, 3) in g.
    `band` chooses one of a recording's bands, and `profile` decodes it anew. The rest are as for `Monitor`.

    >>> from edge_ppg.simulation import Scenario, simulate
    >>> band = simulate(Scenario(duration_s=20, heart_rate_bpm=72, variability=0))
    >>> round(analyse(band.samples, band.rate_hz, band.channels).summary()["heart_rate_bpm"])
    72
    """
    monitoring = MonitorOptions(bundle, calibration, without, accelerator)
    path = file_on_disk(Path(source)) if isinstance(source, str | os.PathLike) else None
    has_bands = path is not None and is_recording(path)
    if has_bands and not (rate_hz is None and channels is None and acceleration is None):
        raise InputError("acceleration, rate_hz and channels do not apply to a band's recording")
    if not has_bands and not (band is None and profile is None):
        raise InputError("band and profile apply only to a recording made with 'edge-ppg run --record'")
    if isinstance(channels, str):
        raise InputError(f"channels must be a list of names, such as [{channels!r}]")

    with _naming_arguments():
        if path is not None:
            columns = {name: str(column) for name, column in _as_mapping(channels).items()}
            chosen = None if band is None else str(band)
            if not isinstance(acceleration, str | os.PathLike | None):
                raise InputError("with a file, acceleration must be the path of another")
            axes = None if acceleration is None else Path(acceleration)
            options = FileOptions(rate_hz, columns, Path(profile) if profile else None, chosen, None, axes)
            with replay_file(path, options, monitoring, one_band=True) as replay:
                return Analysis(replay)
        if is_frame(source):
            samples = open_frame(source, rate_hz, _as_mapping(channels), acceleration)
        else:
            samples = _with_axes(_open_array(source, rate_hz, channels), acceleration)
        monitor = monitoring.new_monitor(samples.rate_hz, samples.channels)
        return Analysis(replay_samples("the input", samples, monitor))


def _as_mapping(channels: Channels) -> Mapping[str, str | int]:
    if channels is None:
        return {}
    return channels if isinstance(channels, Mapping) else {name: name for name in channels}


def _open_array(samples: Any, rate_hz: float | None, channels: Channels) -> SampleSource:
    if rate_hz is None:
        raise InputError("an array does not tell its sample rate; give rate_hz")
    if isinstance(channels, Mapping) or (isinstance(samples, Mapping) and channels is not None):
        raise InputError("give an array with a list of channels, or a dict from channel to samples alone")
    if isinstance(samples, Mapping):
        channels, columns = list(samples), [as_block(values, 1) for values in samples.values()]
        if len({len(column) for column in columns}) != 1:
            raise InputError("the channels must all have the same number of samples")
        samples = np.hstack(columns)
    if isinstance(samples, np.ma.MaskedArray):
        samples = np.ma.filled(samples.astype(float), np.nan)
    if channels is None and getattr(samples, "shape", ())[1:] not in ((), (1,)):
        raise InputError(f"give channels, a name for each column of the shape {samples.shape}")
    names = ("ppg",) if channels is None else tuple(channels)
    return SampleSource(rate_hz, names, iter([as_block(samples, len(names))]))


def _with_axes(source: SampleSource, acceleration: Any) -> SampleSource:
    if acceleration is None:
        return source
    (pulse,) = source.blocks
    if np.shape(acceleration) != (len(pulse), 3):
        raise InputError(
            f"an array has no clock, so its acceleration must be an array of shape ({len(pulse)}, 3)"
        )
    samples = np.hstack([pulse, as_block(acceleration, 3)])
    return SampleSource(source.rate_hz, (*source.channels, *ACCELERATION_CHANNELS), iter([samples]))


@contextmanager
def _naming_arguments() -> Iterator[None]:
    """The readers advise options of the command line."""
    try:
        yield
    except InputError as error:
        message = str(error)
        for option, argument in _OPTIONS_AS_ARGUMENTS.items():
            message = re.sub(option, argument, message)
        error.args = (message,)
        raise
