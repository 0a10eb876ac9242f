"""A pandas DataFrame as samples. It means what its CSV file would."""

import math
import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from edge_ppg.io.files import check_options, with_axes
from edge_ppg.io.files.arrays import ArrayTable, in_memory
from edge_ppg.io.files.columns import ONLY, TIME, Column
from edge_ppg.io.files.formats import open_table
from edge_ppg.io.files.sessions import find_recording
from edge_ppg.io.files.table import read_table
from edge_ppg.io.files.tracks import merge_tracks
from edge_ppg.io.source import SampleSource


def is_frame(source: object) -> bool:
    """Whether it is a DataFrame or a Series. Whoever has one has imported pandas."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(source, pandas.DataFrame | pandas.Series)


def open_frame(
    frame: Any, rate_hz: float | None, labels: Mapping[str, Any], acceleration: Any = None
) -> SampleSource:
    """`labels` maps a channel to a column's label. A number is a label too, and never a position.

    `acceleration` is another frame, or a path.
    """
    columns = {name: str(label) if name == ONLY else _as_text(label) for name, label in labels.items()}
    check_options(rate_hz, columns)
    table = _as_table(frame)
    for column in table.layout.columns:
        if column.alias == TIME:
            columns.setdefault(TIME, column.label)  # pandas times outweigh numbers
    if acceleration is None:
        return merge_tracks(read_table(table, rate_hz, columns))
    axes = (
        _as_table(acceleration) if is_frame(acceleration) else open_table(find_recording(Path(acceleration)))
    )
    return with_axes(partial(read_table, table), axes, rate_hz, columns)


def _as_table(frame: Any) -> ArrayTable:
    if frame.ndim == 1:
        frame = frame.to_frame("ppg" if frame.name is None else frame.name)
    named = [(_as_text(label), values) for label, values in frame.items()]
    # Row numbers show where rows were dropped.
    if (index := frame.index).dtype.kind in "iufmM":
        label = index.name or ("index" if index.dtype.kind in "iu" else "index time")
        named.insert(0 if index.dtype.kind in "mM" else len(named), (_as_text(label), index.to_series()))
    columns = [Column(label, "UTC" if getattr(values.dtype, "tz", None) else "") for label, values in named]
    return in_memory("DataFrame", "DataFrame", columns, [_as_array(values) for _, values in named])


def _as_text(label: object) -> str:
    """A label that is a number would pass for a position."""
    return label if isinstance(label, str) and not label.isdecimal() else f"column {label}"


def _as_array(values: Any) -> np.ndarray:
    if getattr(values.dtype, "tz", None):
        return values.dt.tz_convert(None).to_numpy()
    is_number = values.dtype.kind in "fb" or (values.dtype.kind in "iu" and values.hasnans)
    return values.to_numpy(float, na_value=math.nan) if is_number else values.to_numpy()
