"""A study's table, as a job for a folder."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from edge_ppg.analysis.folder.table import Job, Row
from edge_ppg.analysis.overview.history import gather
from edge_ppg.analysis.study.conditions import FIGURES, WHOLE, Protocol, condition_rows
from edge_ppg.analysis.study.events import Condition
from edge_ppg.analysis.study.participants import names_for, participants_of
from edge_ppg.io.files.messages import some_of
from edge_ppg.recordings.replay import Replay
from firmware_bridge.text import printable

log = logging.getLogger(__name__)

COLUMNS = (
    "participant",
    "condition",
    "start_s",
    "end_s",
    *FIGURES,
    "file",
    "band",
    "withheld",
    "warnings",
    "error",
)


def study_job(folder: Path, found: Sequence[Path], chosen: Sequence[Path], protocol: Protocol) -> Job:
    """`chosen` are those of the recordings that were `found` that get rows."""
    among = chosen if len(chosen) > 1 else found  # one path alone does not show which part is the person
    root = Path(folder.resolve().name)
    participants = dict(
        zip(among, participants_of([root / path.relative_to(folder) for path in among]), strict=True)
    )
    names = {
        name.casefold() for path in chosen for name in names_for(path.relative_to(folder), participants[path])
    }
    absent = [
        e.participant
        for e in protocol.events or ()
        if e.participant and e.participant.casefold() not in names
    ]
    if absent and len(chosen) == len(found):
        log.warning(
            f"the events name participants who have no recording: {some_of([*dict.fromkeys(absent)])}"
        )
    labels = {path: {"participant": printable(participants[path])} for path in chosen}
    return Job(folder, labels, COLUMNS, partial(_rows, protocol, folder.absolute()))


def _rows(protocol: Protocol, folder: Path, path: Path, label: Row, replay: Replay) -> list[Row]:
    rows = []
    for history in gather(replay.readings, replay.band_name, with_tape=True).values():
        names = names_for(path.relative_to(folder), label["participant"], history.band)
        conditions = protocol.conditions(history, replay.start_local, path, folder, names)
        for row in condition_rows(history, conditions or [Condition(WHOLE, 0, history.duration_s)]):
            rows.append(row | {"condition": printable(row["condition"]), "band": history.band or None})
    return rows
