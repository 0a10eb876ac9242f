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
_OF_A_STUDY = {name: _COLUMNS[name] for name in ("heart_rate_bpm", "rmssd_ms")} | {
    "sdnn_ms": ("SDNN\nms", _WHOLE),
    "lf_hf": ("LF/HF", "{:.1f}".format),
    "coverage_pct": ("Cover-\nage", lambda share: f"{int(share)}%"),
    **{name: _COLUMNS[name] for name in ("breaths_per_min", "spo2_pct")},
}


def folder_view(rows: Sequence[Row]) -> Group:
    """Of recordings, or of a study's conditions. Columns that no row has a value for are left out."""
    is_study = "condition" in rows[0]
    looks = _OF_A_STUDY if is_study else _COLUMNS
    columns = {heading: [_cell(row, name, write) for row in rows] for name, (heading, write) in looks.items()}
    columns = {heading: cells for heading, cells in columns.items() if set(cells) != {"-"}}
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    table.add_column("Participant and condition" if is_study else "File", overflow="fold")
    for heading in columns:
        table.add_column(heading, justify="right", no_wrap=True)
    for row, *cells in zip(rows, *columns.values(), strict=True):
        title = f"{_title(row)} {row.get('condition') or ''}".rstrip()
        table.add_row(Text(title), *cells, style="red" if row["error"] else "")
    notes = {note.plain: note for row in rows for note in _notes(row)}.values()
    hint = f"\n{'' if is_study else 'Values are medians. '}For every column and reason, add --format csv."
    return Group(table, *([Text(), *notes] if notes else []), Text(hint, "dim"))


def _title(row: Row) -> str:
    name = row.get("participant") or row["file"]
    return f"{name} ({row['band']})" if row["band"] else name


def _cell(row: Row, name: str, write: Callable[..., str]) -> str:
    if (row["withheld"] or {}).get(name) == Reason.BELOW_CALIBRATION:
        return "LOW"
    return "-" if row[name] is None else write(row[name])


def _notes(row: Row) -> Iterator[Text]:
    reason = None if "condition" in row else (row["withheld"] or {}).get("heart_rate_bpm")
    no_rate = reason and f"no heart rate: {why_none(Reason(reason))}"
    for note, colour in (row["error"], "red"), (no_rate, "yellow"), (row["warnings"], "yellow"):
        if note:
            words = note.removeprefix(f"{PurePath(row['file']).name} ")
            yield Text.assemble((f"{_title(row)}: ", "bold"), (words, colour))
