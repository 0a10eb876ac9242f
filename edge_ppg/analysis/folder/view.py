"""The table of a folder for a person: the main columns, and then what went wrong."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePath

from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

from edge_ppg.analysis.folder.table import Row
from edge_ppg.outlets.summary import why_none
from edge_ppg.reading import Reason
from edge_ppg.wording import clock_time

_WHOLE = "{:.0f}".format
_COLUMNS: dict[str, tuple[str, Callable[..., str]]] = {
    "duration_s": ("Length", clock_time),
    "heart_rate_bpm": ("Heart\nbpm", _WHOLE),
    "heart_rate_shown_pct": ("Pulse\nshown", lambda share: f"{int(share)}%"),
    "rmssd_ms": ("RMSSD\nms", _WHOLE),
    "breaths_per_min": ("Breaths\na min", _WHOLE),
    "spo2_pct": ("SpO2\n%", _WHOLE),
    "under_90_s": ("Under\n90%", clock_time),
    "odi3_per_h": ("3% dips\nan hour", "{:.1f}".format),
}


def folder_view(rows: Sequence[Row]) -> Group:
    """Columns that no file has a value for are left out."""
    names = [name for name in _COLUMNS if any(_cell(row, name) != "-" for row in rows)]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    table.add_column("File", overflow="fold")
    for name in names:
        table.add_column(_COLUMNS[name][0], justify="right", no_wrap=True)
    for row in rows:
        table.add_row(_title(row), *(_cell(row, name) for name in names), style="red" if row["error"] else "")
    notes = [note for row in rows for note in _notes(row)]
    hint = Text("\nValues are medians. For every column and reason, add --format csv.", "dim")
    return Group(table, *([Text(), *notes] if notes else []), hint)


def _title(row: Row) -> str:
    return f"{row['file']} ({row['band']})" if row["band"] else row["file"]


def _cell(row: Row, name: str) -> str:
    if (row["withheld"] or {}).get(name) == Reason.BELOW_CALIBRATION:
        return "LOW"
    return "-" if row[name] is None else _COLUMNS[name][1](row[name])


def _notes(row: Row) -> Iterator[Text]:
    reason = (row["withheld"] or {}).get("heart_rate_bpm")
    no_rate = reason and f"no heart rate: {why_none(Reason(reason))}"
    for note, colour in (row["error"], "red"), (no_rate, "yellow"), (row["warnings"], "yellow"):
        if note:
            words = note.removeprefix(f"{PurePath(row['file']).name} ")
            yield Text.assemble((f"{_title(row)}: ", "bold"), (words, colour))
