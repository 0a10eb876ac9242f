"""How a table writes its cells and numbers."""

import csv
import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest

from edge_ppg.io.files.dates import match_date_time

SEPARATORS = "\t;|"  # a comma may be a decimal mark instead
SUMMARY_ROW = re.compile(r"(total|sum|mean|average):?", re.IGNORECASE)
_UNIT_AFTER_NUMBER = re.compile(r"(?<=\d) ?(?!e[-+]?\d)((?:[^\W\d]|[%/\u00d7*]).*)", re.IGNORECASE)
_NUMBER = re.compile(r"([+-]?(?:\d+(?:[.,]\d+)*|[.,]\d+)(?:e[+-]?\d+)?)(?:[mun]?s|m?[gv]|%)?", re.IGNORECASE)
_TYPOGRAPHY = str.maketrans("\N{MINUS SIGN}", "-", "'\"")
_SPACE_IN_NUMBER = re.compile(r"(?<=\d) (?=\d{3}(?!\d)|[^\d])")
_GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}
_OTHER_MARK = {".": ",", ",": "."}
_MISSING = re.compile(r"|[+-]?(nan|inf(inity)?)|n/?a|null|none|-+|\?|#[a-z/0]+[!?]?", re.IGNORECASE)
# Anything in quotes; a date with its time; or a word, with any unit in brackets after it.
_SPACED_CELL = re.compile(r'"[^"]*"|\d+[-/.]\d+[-/.]\d+ \d+:\S+|\S+(?: [\[(][^\])]*[\])])?')
# "red=118545" and "IR:131500" as Arduino sketches print them, and SparkFun's "R[118545]".
NUMBER_AFTER_LABEL = r"[+-]?\d+\.?\d*|nan"
_LABEL = r"(?:(?i:avg|raw) )?[A-Za-z_]\w{0,63}(?: (?i:value|led|raw|count))?"
LABELLED_NUMBER = re.compile(rf"({_LABEL}) ?[=:\[] ?({NUMBER_AFTER_LABEL})\]?")
# What the serial monitors of Arduino and PlatformIO, and terminal programs, put in front of each line.
LINE_STAMP = re.compile(
    r'(?:^|(?<=,))[ "\[]*((?:\d{4}-\d\d-\d\d[ T])?\d\d:\d\d:\d\d(?:\.\d+)?)([ \xa0]+-?>[ \xa0]|\] )',
    re.MULTILINE,
)
_SIGN_ELSEWHERE = re.compile(r"\((\d[\d.,]*)\)|(\d[\d.,]*)-")  # as in accounts


@dataclass(frozen=True)
class Dialect:
    separator: str | None
    """None is any run of white space."""
    decimal_mark: str = "."

    def split(self, line: str) -> list[str]:
        if self.separator is None:
            cells = _SPACED_CELL.findall(line)
        elif '"' in line and len(line) < csv.field_size_limit():
            cells = next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))
        else:
            cells = line.split(self.separator)
        return [cell.strip().strip('"') for cell in cells]

    def number(self, cell: str) -> float:
        """The cell's value, or NaN."""
        group_mark = _OTHER_MARK[self.decimal_mark]
        if group_mark not in cell:
            try:
                return float(cell.replace(",", "."))
            except ValueError:
                pass
        digits = _digits(cell)
        if _GROUPED[group_mark].fullmatch(digits.partition(self.decimal_mark)[0]):
            digits = digits.replace(group_mark, "")
        try:
            return float(digits.replace(",", "."))
        except ValueError:
            return math.nan

    def is_value(self, cell: str) -> bool:
        return math.isfinite(self.number(cell)) or match_date_time(cell) is not None


def is_missing(cell: str) -> bool:
    """Whether a cell is blank or one of the usual words for no value."""
    return _MISSING.fullmatch(cell) is not None


def possible_numbers(cell: str) -> tuple[dict[str, float], str]:
    """The cell's value under each decimal mark that fits, or under "" if it has no mark. And its unit."""
    number, unit, *_ = *_UNIT_AFTER_NUMBER.split(unicodedata.normalize("NFKC", cell), maxsplit=1), ""
    digits = _digits(number)
    marks = [last := max(".,", key=digits.rfind)]
    if _GROUPED[last].fullmatch(digits):
        marks = [_OTHER_MARK[last], *marks * (digits.count(last) == 1)]
    values = {mark * (digits.count(last) == 1): Dialect(None, mark).number(digits) for mark in marks}
    return {mark: value for mark, value in values.items() if math.isfinite(value)}, unit


def find_dialect(rows: Sequence[str], line_above: str) -> Dialect:
    """The dialect of these data rows. The line above them, if any, may be their header."""
    separator = next((mark for mark in SEPARATORS if sum(mark in row for row in rows) > len(rows) / 2), None)
    if separator is None and _commas_separate(rows, line_above):
        separator = ","
    table = [Dialect(separator).split(row) for row in rows]
    return Dialect(separator, decimal_mark(list(islice(zip_longest(*table, fillvalue=""), 100))))


def _commas_separate(rows: Sequence[str], line_above: str) -> bool:
    if not any("," in row for row in rows):
        return False
    if all(re.fullmatch(r"-?\d+(,\d+)?", row.strip()) for row in rows):
        # Two whole numbers, or one with a decimal comma?
        if "," in line_above or re.fullmatch(r"\w+( [\[(].*)?", line_above.strip('" ')):
            return "," in line_above
        has_leading_zero = any(re.search(r",0\d", row) for row in rows)
        return not has_leading_zero and sum("," not in row for row in rows) < 3

    def share_of_values(dialect: Dialect) -> float:
        cells = [cell for row in rows[-20:] for cell in dialect.split(row) if cell]
        return sum(map(dialect.is_value, cells)) / max(1, len(cells))

    is_spaced = all(re.search(r'\d"? +"?-?\d', row) and ", " not in row for row in rows[-20:])
    return not is_spaced or share_of_values(Dialect(",")) >= share_of_values(Dialect(None, ","))


def _digits(cell: str) -> str:
    """A number's sign, digits, marks and exponent, without spacing or unit. Empty if it is no number."""
    plain = unicodedata.normalize("NFKC", cell).translate(_TYPOGRAPHY).strip()
    if negative := _SIGN_ELSEWHERE.fullmatch(plain):
        plain = f"-{negative[1] or negative[2]}"
    match = _NUMBER.fullmatch(_SPACE_IN_NUMBER.sub("", plain))
    return match[1] if match else ""


def decimal_mark(cells: Sequence[Sequence[str]]) -> str:
    """The mark with the most votes. "1,25" is a whole vote; "1,250" could be either, and is only a hint."""
    columns = [list(map(_digits, column)) for column in cells]
    votes = dict.fromkeys(".,", 0.0)
    has_ungrouped = any(re.fullmatch(r"-?\d{4,}", cell) for column in columns for cell in column)
    for column in columns:
        # 998 beside 1,002 shows that the mark groups thousands.
        has_hundreds = any(re.fullmatch(r"-?\d{3}", cell) for cell in column)
        for cell in column:
            mark = max(".,", key=cell.rfind)
            if mark not in cell:
                continue
            if not _GROUPED[mark].fullmatch(cell):
                votes[mark] += cell.count(mark) == 1  # More would be a date or a version.
            elif has_hundreds or cell.count(mark) > 1 or (mark == "," and not has_ungrouped):
                votes[_OTHER_MARK[mark]] += 0.01
            else:
                votes[mark] += 1e-6
    return "," if votes[","] > votes["."] else "."
