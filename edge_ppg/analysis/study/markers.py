"""The conditions that were marked while a recording was made."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from edge_ppg.analysis.study.events import Clock, Condition, conditions_of, is_of, read_events
from edge_ppg.errors import InputError
from edge_ppg.io.files.dates import DAY_S, possible_days
from edge_ppg.io.files.edf import edf_annotations
from edge_ppg.io.files.sessions import EMPATICA_TAGS, EVENTS, find_recording
from edge_ppg.io.files.streams import Place, Text, files_in, folder_of

_EDF = re.compile(r".*\.[eb]df(\.gz)?", re.IGNORECASE)


def marked_conditions(path: Path, root: Path, names: Collection[str], clock: Clock) -> list[Condition]:
    """From the nearest table of events up to `root`, or else Empatica's tags or EDF+ annotations."""
    for folder in (parent for parent in path.parents if parent.is_relative_to(root)):
        for table in files_in(folder, EVENTS):
            events = [event for event in read_events(Path(str(table))) if is_of(event, names)]
            return conditions_of(events, clock)
    file = find_recording(path)
    if _EDF.fullmatch(file.name):
        return _spans(edf_annotations(file), clock)
    if file.name.lower().startswith("bvp.csv") and clock.start:
        for tags in files_in(folder_of(file), EMPATICA_TAGS):
            return _between_tags(tags, clock)
    return []


def _between_tags(tags: Place, clock: Clock) -> list[Condition]:
    """A tag is a press of the band's button, so it has a time and no name."""
    assert clock.start
    lines = [line.strip() for chunk in Text(tags).chunks() for line in chunk.split("\n") if line.strip()]
    try:
        times_s = sorted(_unix_s(line) - clock.start.timestamp() for line in lines)
    except ValueError as error:
        raise InputError(f"{tags.name} has a line that is no time") from error
    marks = [(time_s, 0.0, f"after tag {number}") for number, time_s in enumerate(times_s, 1)]
    spans = _spans([(min(0, *times_s), 0.0, "before tag 1"), *marks], clock) if marks else []
    return [span for span in spans if span.end_s > 0]


def _unix_s(line: str) -> float:
    """Newer exports write UTC as a date."""
    return (
        next(iter(possible_days(line).values())) * DAY_S
        if ":" in line and possible_days(line)
        else float(line)
    )


def _spans(marks: Sequence[tuple[float, float, str]], clock: Clock) -> list[Condition]:
    """From a start, a length and a name each. One without a length lasts until the next of its kind."""
    spans, next_s = [], float(clock.duration_s)
    for start_s, length_s, name in sorted(marks, key=lambda mark: mark[0])[::-1]:
        spans.append(
            Condition(name, start_s, start_s + length_s if length_s else min(next_s, clock.duration_s))
        )
        next_s = next_s if length_s else start_s
    return [span for span in spans[::-1] if span.end_s > span.start_s]
