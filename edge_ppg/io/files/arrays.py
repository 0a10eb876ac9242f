"""Tables that are numbers already: NumPy, MATLAB and Parquet files, and DataFrames."""

import io
import logging
import math
import re
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from edge_ppg.channels import ACCELERATION_CHANNELS, OPTICAL_CHANNELS
from edge_ppg.errors import InputError
from edge_ppg.io.files.blocks import Blocks, nan_if_unusable
from edge_ppg.io.files.columns import TIME, Column
from edge_ppg.io.files.dates import DAY_S, SPREADSHEET_EPOCH, DateTimeReader
from edge_ppg.io.files.dialect import Dialect, decimal_mark
from edge_ppg.io.files.interleaving import Codes
from edge_ppg.io.files.layout import MAX_COLUMNS, PREVIEW_ROWS, Layout
from edge_ppg.io.files.streams import Bytes, Place, library_errors, refuse_if_too_large
from edge_ppg.io.files.tracks import BLOCK_ROWS

log = logging.getLogger(__name__)

_RATE_NAME = re.compile(
    r"(^|.* )(f ?s|sr|srate|sfreq|hz|rate|sampl(e|ing) ?(rate|freq(uency)?))( hz| ppg| acc\w*)*"
)
_MOST_MATRIX_COLUMNS = 64

Batches = Callable[[Sequence[int]], Iterator[Sequence[np.ndarray]]]
"""Starts a pass over the columns with these indices."""


class ArrayTable:
    """Numbers, text, and numpy's times, which are in UTC if the column's unit says so."""

    is_pipe = False

    def __init__(
        self, name: str, kind: str, columns: Sequence[Column], row_count: int, batches: Batches
    ) -> None:
        if not (row_count and columns):
            raise InputError(f"{name} has no rows of samples")
        if len(columns) > MAX_COLUMNS:
            raise InputError(f"{name} has over {MAX_COLUMNS} columns; save it with one sample per row")
        self.name, self._batches, self._given, self._done = name, batches, columns, 0
        self.progress: Callable[[], float] | None = lambda: self._done / row_count
        head = next(batches(range(len(columns))))
        cells = [
            list(map(str, _as_numbers(values[:PREVIEW_ROWS], column).tolist()))
            for values, column in zip(head, columns, strict=True)
        ]
        texts = [cells[at] for at, values in enumerate(head) if values.dtype.kind in "OU"]
        self._dialect = Dialect(None, decimal_mark(texts))
        named = list(map(_with_time_unit, columns, head))
        self.layout = Layout(Dialect(None), named, list(map(list, zip(*cells, strict=True))), kind=kind)

    def rows(
        self,
        indices: Sequence[int],
        dates: DateTimeReader | None,
        codes: Codes | None,
        *,
        has_clock: bool,
        is_last_pass: bool,
    ) -> Blocks:
        for batch in self._batches(indices):
            block = np.empty((len(batch[0]), len(indices)))
            for at, (index, given) in enumerate(zip(indices, batch, strict=True)):
                values = _as_numbers(given, self._given[index])
                if codes is not None and at == len(indices) - 1:
                    block[:, at] = [codes[str(cell)] for cell in values.tolist()]
                elif dates and at == 0:
                    block[:, at] = dates.read_all(values.astype(str))
                elif values.dtype.kind in "iuf":
                    block[:, at] = values
                else:
                    block[:, at] = [self._dialect.number(str(cell)) for cell in values.tolist()]
            self._done += is_last_pass * len(block)
            yield nan_if_unusable(block)


def _as_numbers(values: np.ndarray, column: Column) -> np.ndarray:
    """Local times count days, as a spreadsheet's do, and so cannot pass for Unix time."""
    if values.dtype.kind == "M":
        unix_s = (values - np.datetime64(0, "s")) / np.timedelta64(1, "s")
        return unix_s if column.stated_unit == "UTC" else (unix_s - SPREADSHEET_EPOCH.timestamp()) / DAY_S
    if values.dtype.kind == "m":
        return values / np.timedelta64(1, "s")
    return values.astype(float) if values.dtype.kind in "bf" else values


def _with_time_unit(column: Column, values: np.ndarray) -> Column:
    if values.dtype.kind not in "mM":
        return column
    is_local = values.dtype.kind == "M" and column.stated_unit != "UTC"
    # A constant, such as the day of the visit, is no clock.
    role = TIME if (values != values[0]).any() else "label"
    return Column(re.sub(r"[\[(].*", "", column.label), "days" if is_local else "s", role)


def in_memory(name: str, kind: str, columns: Sequence[Column], arrays: Sequence[np.ndarray]) -> ArrayTable:
    row_count = len(arrays[0]) if len(arrays) else 0

    def batches(indices: Sequence[int]) -> Iterator[list[np.ndarray]]:
        for first in range(0, row_count, BLOCK_ROWS):
            yield [arrays[index][first : first + BLOCK_ROWS] for index in indices]

    return ArrayTable(name, kind, columns, row_count, batches)


def open_parquet(path: Place) -> ArrayTable:
    file = Bytes(path)
    with file.open() as stream, library_errors(file.name, "Parquet"):
        from pyarrow.parquet import ParquetFile

        stored = ParquetFile(stream)
        fields, row_count = list(stored.schema_arrow), stored.metadata.num_rows

    def batches(indices: Sequence[int]) -> Iterator[list[np.ndarray]]:
        names = [fields[index].name for index in indices]
        with file.open() as stream, library_errors(file.name, "Parquet"):
            for batch in ParquetFile(stream).iter_batches(BLOCK_ROWS, columns=[*{*names}], use_threads=False):
                yield [batch[name].to_numpy(zero_copy_only=False) for name in names]

    columns = [
        Column(
            "index" if field.name.startswith("__index_level_") else field.name,
            "UTC" if getattr(field.type, "tz", None) else "",
        )
        for field in fields
    ]
    return ArrayTable(file.name, "Parquet", columns, row_count, batches)


def open_numpy(path: Place) -> ArrayTable:
    file = Bytes(path)
    with library_errors(file.name, "NumPy"):
        data = io.BytesIO(file.read_whole())
        if data.getbuffer()[:2] != b"PK":
            return _of_variables(file.name, "NumPy array", {"": np.load(data, allow_pickle=False)})
        refuse_if_too_large(file.name, sum(member.file_size for member in zipfile.ZipFile(data).infolist()))
        data.seek(0)
        return _of_variables(file.name, "NumPy arrays", dict(np.load(data, allow_pickle=False)))


def open_matlab(path: Place) -> ArrayTable:
    from scipy.io import loadmat, whosmat

    file = Bytes(path)
    with library_errors(file.name, "MATLAB"):
        data = io.BytesIO(file.read_whole())
        try:
            refuse_if_too_large(file.name, sum(8 * math.prod(shape) for _, shape, _ in whosmat(data)))
        except NotImplementedError:
            raise InputError(f"{file.name} is in MATLAB's format 7.3; save it again with -v7") from None
        return _of_variables(file.name, "MATLAB variables", loadmat(data, simplify_cells=True))


def _flattened(variables: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    for name, value in variables.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}.")
        elif fields := getattr(getattr(value, "dtype", None), "names", None):
            yield from _flattened({field: value[field] for field in fields}, prefix)
        elif not name.startswith("__"):
            yield prefix + name, np.squeeze(value)


def _of_variables(name: str, kind: str, variables: Mapping[str, Any]) -> ArrayTable:
    """Vectors and narrow matrices of one length are the columns. A scalar may be the rate."""
    found = dict(_flattened(variables))
    numeric = {label: value for label, value in found.items() if value.dtype.kind in "biufmM" and value.size}
    by_length: dict[int, list[tuple[str, Column, np.ndarray]]] = {}
    for label, value in numeric.items():
        if value.ndim == 1 or (value.ndim == 2 and min(value.shape) <= _MOST_MATRIX_COLUMNS):
            vectors = np.atleast_2d(value.T if len(value) == max(value.shape) else value)
            columns = _matrix_columns(label, len(vectors), found.get("labels"))
            by_length.setdefault(vectors.shape[1], []).extend(zip([label] * len(vectors), columns, vectors))  # noqa: B905
    if not by_length:
        raise InputError(f"{name} holds no vector of samples, nor a matrix with a few channels")

    def merit(length: int) -> tuple[bool, int]:
        return any(column.role in OPTICAL_CHANNELS for _, column, _ in by_length[length]), length

    scalars = {label: float(value) for label, value in numeric.items() if not value.ndim}
    rates_hz = {label: value for label, value in scalars.items() if _is_rate_name(label) and value > 0}
    of_axes = [rates_hz.pop(label) for label in list(rates_hz) if "acc" in label.lower()]
    if scalars.get("isi") and str(found.get("isi_units")) == "ms":  # AcqKnowledge's sample interval
        rates_hz = {"isi": 1000 / scalars["isi"]}
    rate_hz = max(rates_hz.values()) if len({*rates_hz.values()}) == 1 else None

    kept = by_length.pop(length := max(by_length, key=merit))
    axes = [
        entry for group in by_length.values() for entry in group if entry[1].role in ACCELERATION_CHANNELS
    ]
    if axes and rate_hz and len(of_axes) == 1:
        rows = np.arange(length) * of_axes[0] / rate_hz
        for label, column, axis in axes:
            kept.append((label, column, np.interp(rows, np.arange(len(axis)), axis, right=np.nan)))
    elif axes:
        log.warning(f"the acceleration in {name} is not used, as it needs its own rate, such as acc_rate")
    labels, chosen, arrays = zip(*kept, strict=True)
    table = in_memory(name, kind, chosen, arrays)
    table.layout = replace(
        table.layout,
        stated_rate_hz=rate_hz,
        ignored=tuple(f"variable {label!r}" for label in found if label not in (*labels, *rates_hz)),
    )
    return table


def _is_rate_name(label: str) -> bool:
    words = " ".join(Column(label.rpartition(".")[2]).words)
    return bool(_RATE_NAME.fullmatch(words)) and not re.search("heart|pulse|resp|breath|ecg", label.lower())


def _matrix_columns(label: str, count: int, titles: np.ndarray | None) -> list[Column]:
    """A struct's field goes by its own name, and "acc" by its axes."""
    field = label.rpartition(".")[2]
    if titles is not None and titles.size == count and field == "data":
        return [Column(str(title).strip()) for title in titles.ravel()]
    if count == 1:
        return [Column(label, alias=field if Column(field).role == TIME else "")]
    endings = "xyz" if count == 3 and "acc" in field.lower() else range(1, count + 1)
    return [Column(f"{label} {ending}" if label else "") for ending in endings]
