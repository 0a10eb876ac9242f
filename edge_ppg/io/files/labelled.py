"""Lines such as "red=118545, ir=131500", as rows of a table."""

import re
from collections.abc import Mapping, Sequence

from edge_ppg.io.files.dialect import LABELLED_NUMBER, LINE_STAMP, NUMBER_AFTER_LABEL

STAMP_LABEL = "arrival time"
ONE_PER_LINE = ["line label", "value"]
"""The columns where the channels take turns, each on a line of its own."""


def labelled_cells(line: str) -> dict[str, str]:
    """By their labels in lower case."""
    stamp = LINE_STAMP.search(line)
    cells = {label.lower(): cell for label, cell in LABELLED_NUMBER.findall(LINE_STAMP.sub(" ", line))}
    return {STAMP_LABEL: stamp[1], **cells} if stamp and cells else cells


def one_per_line(cells: Mapping[str, str]) -> list[list[str]]:
    front = [cells[STAMP_LABEL]] if STAMP_LABEL in cells else []
    return [[*front, label, cell] for label, cell in cells.items() if label != STAMP_LABEL]


def labelled_as_rows(text: str, labels: Sequence[str]) -> str:
    """Comma-separated, with a column for each label. A line that has none of them is left out."""
    if labels[-2:] == ONE_PER_LINE:
        rows = (row for line in text.split("\n") for row in one_per_line(labelled_cells(line)))
        return "\n".join(",".join(row) for row in rows if len(row) == len(labels))
    return "\n".join(map(",".join, _rows_if_all_alike(text, labels) or _rows_by_line(text, labels)))


def _rows_by_line(text: str, labels: Sequence[str]) -> list[Sequence[str]]:
    labels = [label.lower() for label in labels]
    found, numbers = map(labelled_cells, text.split("\n")), set(labels) - {STAMP_LABEL}
    return [[row.get(label, "nan") for label in labels] for row in found if row.keys() & numbers]


def _rows_if_all_alike(text: str, labels: Sequence[str]) -> list[Sequence[str]]:
    """One search for the whole text, where only the numbers differ from line to line."""
    first = text.partition("\n")[0]
    start = stamp.end() if (stamp := LINE_STAMP.match(first)) else 0
    matches = list(LABELLED_NUMBER.finditer(first, start))
    if [STAMP_LABEL] * bool(stamp) + [match[1].lower() for match in matches] != [*map(str.lower, labels)]:
        return []
    edges = [start, *(edge for match in matches for edge in match.span(2)), len(first)]
    between = (re.escape(first[start:end]) for start, end in zip(edges[::2], edges[1::2], strict=True))
    front = rf"^\[?([\d:. T-]+\d){re.escape(stamp[2])}" if stamp else "^"
    rows = re.findall(f"{front}{f'((?>{NUMBER_AFTER_LABEL}))'.join(between)}$", text, re.MULTILINE)
    if len(rows) != text.count("\n") + 1:
        return []
    return rows if len(labels) > 1 else list(zip(rows))
