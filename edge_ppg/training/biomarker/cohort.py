"""A cohort folder: who was recorded when, their lab results, and their age and sex."""

import logging
import math
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge_ppg.errors import InputError
from edge_ppg.io.files.dialect import is_missing
from edge_ppg.io.files.messages import refuse, some_of
from edge_ppg.io.files.named_rows import Row, read_days, read_quantities, read_rows

log = logging.getLogger(__name__)

RECORDINGS, LABS, SUBJECTS = "recordings.csv", "labs.csv", "subjects.csv"

_SUBJECT = {"subject": "(subject|participant|patient|person)(id)?"}
_SEXES = {"female": "f", "woman": "f", "w": "f", "male": "m", "man": "m"}
_OLDEST_YEARS = 130
_LEAST_UNIT_RATIO = 4.0
_LEAST_VALUES_TO_JUDGE = 8


class CohortRecording(NamedTuple):
    """One row of `recordings.csv`."""

    subject: str
    name: str
    """The file as the table gives it."""
    path: Path
    start_day: float
    rate_hz: float | None


class Lab(NamedTuple):
    """One result."""

    day: float
    value: float


class Person(NamedTuple):
    """NaN and blank where they are not known."""

    age_years: float = math.nan
    sex: str = ""


@dataclass(frozen=True)
class Cohort:
    """Everything is sorted, so the order of the tables' rows does not matter. Days count from 1970."""

    recordings: list[CohortRecording]
    labs: dict[str, dict[str, list[Lab]]]
    """By biomarker, then by subject."""
    people: dict[str, Person]
    spellings: dict[str, str] = field(compare=False)
    """Each subject as `recordings.csv` has it."""


def read_cohort(folder: Path, date_order: str | None = None, rate_hz: float | None = None) -> Cohort:
    """Raises `InputError` for anything that would have to be guessed. `rate_hz` fills in for blank ones."""
    paths = sorted(folder.iterdir(), reverse=True)  # so that a CSV file outweighs its workbook
    tables = {path.name.lower().replace(".xlsx", ".csv"): path for path in paths}
    for name in (RECORDINGS, LABS):
        if name not in tables:
            raise InputError(f"{folder} has no {name}; `edge-ppg cohort simulate DIR` writes an example")
    labs = _read_labs(tables[LABS], date_order)
    recordings, spellings = _read_recordings(tables[RECORDINGS], date_order, rate_hz)
    tested, recorded = set().union(*labs.values()), {recording.subject for recording in recordings}
    if not tested & recorded:
        raise InputError(
            f"no subject is in both {RECORDINGS} ({min(recorded)!r}...) and {LABS} ({min(tested)!r}...)"
        )
    people = _read_people(tables[SUBJECTS]) if SUBJECTS in tables else {}
    if people and not people.keys() & tested:
        raise InputError(
            f"no subject is in both {SUBJECTS} ({min(people)!r}...) and {LABS} ({min(tested)!r}...)"
        )
    for lacking, subjects in {"recordings": tested - recorded, "lab results": recorded - tested}.items():
        if subjects:
            log.warning(f"left out for having no {lacking}: {some_of(sorted(subjects))}")
    return Cohort(
        [recording for recording in recordings if recording.subject in tested], labs, people, spellings
    )


def _read_recordings(
    path: Path, date_order: str | None, rate_hz: float | None
) -> tuple[list[CohortRecording], dict[str, str]]:
    required = _SUBJECT | {"file": "filename|(file)?path", "start": "start(time|date|utc)"}
    rows = read_rows(path, required, {"rate_hz": "(sampl(e|ing))?rate(hz)?|fs"})
    _require_filled(rows, "subject", "file")
    rated = [row for row in rows if not is_missing(row["rate_hz"])]
    rates = read_quantities(rated, "rate_hz", "give it in Hz, or leave it blank")
    odd = [
        row.quoted("rate_hz")
        for row, (_, unit) in zip(rated, rates, strict=True)
        if _folded(unit) not in ("", "hz")
    ]
    refuse("the rate is not in Hz", odd, "convert it")
    rates_hz = {row.place: rate for row, (rate, _) in zip(rated, rates, strict=True)}
    folder = path.parent.resolve()
    recordings = [
        CohortRecording(
            _subject(row),
            row["file"],
            folder / row["file"].replace("\\", "/"),
            day,
            rates_hz.get(row.place, rate_hz),
        )
        for row, day in zip(rows, read_days(rows, "start", date_order), strict=True)
    ]
    spellings = dict(sorted((_subject(row), row["subject"]) for row in rows))
    return sorted(set(recordings), key=lambda r: (r.subject, r.start_day, r.name)), spellings


def _read_labs(path: Path, date_order: str | None) -> dict[str, dict[str, list[Lab]]]:
    required = _SUBJECT | {
        "time": "date(time)?|timestamp",
        "biomarker": "analyte|test|marker",
        "value": "result",
    }
    rows = read_rows(path, required, {"unit": "units"})
    if blank := [row.place for row in rows if is_missing(row["value"])]:
        log.warning(f"left out for having no value: {some_of(blank)}")
    if not (rows := [row for row in rows if not is_missing(row["value"])]):
        raise InputError(f"{path.name} holds no values")
    _require_filled(rows, "subject", "biomarker")
    fix = "a result beyond a limit, like <5, is not guessed: put the number that you would use, or clear it"
    quantities, days = read_quantities(rows, "value", fix), read_days(rows, "time", date_order)

    by_name: dict[str, list[int]] = defaultdict(list)
    for index, row in enumerate(rows):
        by_name[_folded(row["biomarker"])].append(index)
    labs = {}
    for _, indices in sorted(by_name.items()):
        name = rows[indices[0]]["biomarker"]
        _require_one_unit(name, [rows[index] for index in indices], [quantities[index] for index in indices])
        repeats: dict[tuple[str, float], set[float]] = defaultdict(set)
        for index in indices:
            repeats[_subject(rows[index]), days[index]].add(quantities[index][0])
        by_subject = defaultdict(list)
        for (subject, day), values in sorted(repeats.items()):
            by_subject[subject].append(Lab(day, math.fsum(values) / len(values)))
        labs[name] = dict(by_subject)
    return labs


def _require_one_unit(name: str, rows: Sequence[Row], quantities: Sequence[tuple[float, str]]) -> None:
    units: dict[str, str] = {}
    for row, (_, suffix) in zip(rows, quantities, strict=True):
        for unit in filter(None, (suffix, row["unit"])):
            units.setdefault(_folded(unit).replace(" ", "").replace("\u03bc", "u"), f"{unit!r} ({row.place})")
    if len(units) > 1:
        refuse(f"{name} has mixed units", list(units.values()), "convert them to one")
    if all(suffix or row["unit"] for row, (_, suffix) in zip(rows, quantities, strict=True)):
        return

    # Unstated units show as two groups, further apart than the larger one is wide.
    positive = sorted((value, index) for index, (value, _) in enumerate(quantities) if value > 0)
    if len(positive) < _LEAST_VALUES_TO_JUDGE:
        return
    logs = np.log([value for value, _ in positive])
    cut = int(np.diff(logs).argmax()) + 1
    larger = max(logs[:cut], logs[cut:], key=len)
    if logs[cut] - logs[cut - 1] > max(math.log(_LEAST_UNIT_RATIO), np.ptp(larger)) and np.ptp(larger):
        refuse(
            f"{name} seems to have mixed units, since no value lies between",
            [rows[index].quoted("value") for _, index in positive[cut - 1 : cut + 1]],
            "convert them to one, or state it for every row in a column called unit",
        )


def _read_people(path: Path) -> dict[str, Person]:
    rows = read_rows(path, _SUBJECT, {"age": "age(years?|yrs?)", "sex": "gender"})
    _require_filled(rows, "subject")
    aged = [row for row in rows if not is_missing(row["age"])]
    ages = dict(
        zip((row.place for row in aged), read_quantities(aged, "age", "give years, or clear it"), strict=True)
    )
    odd = [
        row.quoted("age")
        for row in aged
        if not 0 <= ages[row.place][0] <= _OLDEST_YEARS or _folded(ages[row.place][1])[:1] not in ("", "y")
    ]
    refuse("the age is not in years", odd, "give years, or clear it")
    people: dict[str, Person] = {}
    conflicts = []
    for row in rows:
        sex = "" if is_missing(row["sex"]) else _folded(row["sex"])
        person = Person(ages.get(row.place, (math.nan,))[0], _SEXES.get(sex, sex))
        if people.setdefault(_subject(row), person) != person:
            conflicts.append(row.quoted("subject"))
    refuse("listed before with another age or sex", conflicts, "keep one row for each subject")
    return people


def _require_filled(rows: Sequence[Row], *columns: str) -> None:
    for column in columns:
        refuse(f"the {column} is blank", [row.place for row in rows if not row[column]], "fill it in")


def _subject(row: Row) -> str:
    """A spreadsheet turns 007 into 7. Were they two people, one person could be in two folds."""
    name = _folded(row["subject"])
    return name.lstrip("0") or "0" if name.isdecimal() else name


def _folded(text: str) -> str:
    """Without the case, spacing, padding and full stop that vary with who typed it."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).strip("\0").removesuffix(".")
