"""A waveform drawn in characters."""

import numpy as np

_BRAILLE_BLANK = 0x2800
_BRAILLE_DOTS = np.array([[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]])  # as they sit in a cell
_ASCII_MARKS = np.array([ord(mark) for mark in " '.|"])  # a cell with neither, upper, lower or both halves
_ASCII_DOTS = np.array([[1], [2]])


def draw_trace(values: np.ndarray, columns: int, rows: int, *, ascii_only: bool = False) -> list[str]:
    """The values as a line that fills `rows` strings of `columns` characters. NaN leaves a gap."""
    cell = _ASCII_DOTS if ascii_only else _BRAILLE_DOTS
    dots = _line_dots(values, columns * cell.shape[1], rows * cell.shape[0])
    bits = np.einsum("rycx,yx->rc", dots.reshape(rows, cell.shape[0], columns, cell.shape[1]), cell)
    codes = _ASCII_MARKS[bits] if ascii_only else np.where(bits, _BRAILLE_BLANK + bits, ord(" "))
    return ["".join(map(chr, row)) for row in codes.tolist()]


def _line_dots(values: np.ndarray, width: int, height: int) -> np.ndarray:
    known = values[np.isfinite(values)]
    if not known.size:
        return np.zeros((height, width), bool)
    span = np.ptp(known)
    depth = (known.max() - values) / span if span else np.where(np.isfinite(values), 0.5, np.nan)
    # Each column covers every height that the line passes in it, so a narrow screen loses no peak.
    steps = 2 * (len(values) // width + 1)
    along = np.linspace(0, len(values) - 1, width * steps)
    row = np.rint(np.interp(along, np.arange(len(values)), depth) * (height - 1))
    before = np.concatenate([row[:1], row[steps - 1 : -1 : steps]])
    passed = np.column_stack([before - np.sign(before - row[::steps]), row.reshape(width, steps)])
    rows = np.arange(height)[:, None]
    return (rows >= passed.min(axis=1)) & (rows <= passed.max(axis=1))
