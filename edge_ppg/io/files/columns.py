"""What a column holds, going by its name. The same names serve tables, EDF and WFDB."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from edge_ppg.channels import (
    ACCELERATION_CHANNELS,
    AMBIENT,
    GREEN_CHANNELS,
    OPTICAL_CHANNELS,
    SENSOR_CHANNELS,
)
from edge_ppg.errors import InputError
from edge_ppg.io.files.devices import OTHER, TIME, devices_with

ONLY = "only"
REFERENCE_SPO2, REFERENCE_PULSE = REFERENCES = ("reference SpO2", "reference pulse")
COUNTER = "counter"
RATE_OR_WAVE = "rate or wave"
WAVE = "wave"
DERIVED = "derived"

_AFFIX = "(?:ppg|pleth|led|raw|adc|cnt|counts?|values?|val|signal|data|ch|channel)*"

# The first role with a match wins. A pattern matches whole lower-case words; ^ and $ mean the whole name.
_NAMES = {
    COUNTER: r"^(n ?seq|seq(uence)?|samples?|frame|counter|index|idx|n|no|unnamed 0)"
    r"( ?(num(ber)?|no|nr|index|idx|id|count(er)?))?$",
    AMBIENT: rf"^{_AFFIX} ?amb(ient)?( ?light)? ?{_AFFIX}$",
    OTHER: "confidence|status|quality|sqi|flag|current|gain|ambient|tag(ledc)?|fs|peaks?|onsets?|zone|valid"
    "|offset|trigger",
    DERIVED: "bpm|(heart|pulse|ppg) ?rate|(ppg|bvp) hr|ibi|rri?|ppi|hrv|interval|duration",
    TIME: r"\w*time(r|s|stamps?)?(ms|us|ns|s|secs?)?|date|epoch|unix|elapsed|millis|micros|zeit|temps|tiempo"
    r"|data ?received|ts|stamp|tic(k|ks|s)|^(t|clock|ms|t [mun]?s|secs?|(milli|micro|nano)?seconds)$",
    "green": rf"{_AFFIX}(green|grn){_AFFIX}|(ppg|led) g|5[23]\d nm|nm 5[23]\d",
    "ir": rf"{_AFFIX}(n?ir|infra ?red){_AFFIX}|(8[5-9]|9[0-5])\d nm|nm (8[5-9]|9[0-5])\d",
    "red": rf"{_AFFIX}red{_AFFIX}|(ppg|led) r|6[3-6]\d nm|nm 6[3-6]\d",
    "ppg": rf"{_AFFIX}(ppg|bvp|ple|(photo)?pleth\w*){_AFFIX}|(pulse|sp ?o 2) ?wave(form)?|blood volume pulse"
    "|^cardiac$",
    **{
        f"acc_{axis}": rf"acc\w*( \w+)* {axis}|acc(el\w*)?{axis}|^(a ?{axis}|{axis}( ?acc\w*)?)( m?g)?$"
        for axis in "xyz"
    },
    RATE_OR_WAVE: "^(hr|hart|heart|pulse|puls)$",
    WAVE: "^(value|signal|raw|adc|wave(form)?|data|sensor|amplitude|voltage|intensity)( ?(value|data))?$",
}
_NOT_A_PULSE = (
    r"e[cekmo]g|ml ?ii|^(i|ii|iii|v|av[rlf])$|eda|gsr|resp\w*|rsp|temp\w*|gyro?\w*|mag\w*|s[pa] ?o 2|abp"
    r"|battery|annotations|id|label|event|marker"
)
_PATTERNS = [
    (role, re.compile(rf"\b(?:{pattern})\b")) for role, pattern in [*_NAMES.items(), (OTHER, _NOT_A_PULSE)]
]

_OTHER_SENSORS_UNITS = {"lx", "lux", "c", "°c", "degc", "f", "°f", "degf", "db", "hpa", "%"}

_BRACKETED = re.compile(r"[\[(]([^\])]*)[\])]")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")


@dataclass(frozen=True)
class Column:
    """A table's column or a record's signal."""

    label: str
    stated_unit: str = ""
    alias: str = ""
    """What the column holds, where the file says so apart from the label."""

    @cached_property
    def words(self) -> list[str]:
        return [word.lower() for word in _WORD.findall(_BRACKETED.sub(" ", self.label))]

    @cached_property
    def key(self) -> str:
        """The name without its unit, case, spaces and punctuation."""
        return "".join(self.words)

    @cached_property
    def units(self) -> list[str]:
        """Words that may be the unit, likeliest first."""
        found = [*_BRACKETED.findall(self.label), self.stated_unit, *reversed(self.words)]
        return [unit.strip(" []()'").casefold() for unit in found]

    @cached_property
    def role(self) -> str | None:
        """A channel name, one of the roles above, or None for an unknown name."""
        if "bpm" in self.units:
            return DERIVED
        name = " ".join(Column(self.alias).words or self.words)
        role = next((role for role, pattern in _PATTERNS if pattern.search(name)), None)
        return OTHER if role == AMBIENT and _OTHER_SENSORS_UNITS & {*self.units} else role


def roles_of(columns: Sequence[Column]) -> list[str | None]:
    """Each column's role, given its neighbours."""
    devices = devices_with({column.key for column in columns})
    special = {key: role for device in devices for key, role in device.roles.items()}
    return [special.get(column.key, column.role) for column in columns]


def find_column(columns: Sequence[Column], wanted: str) -> int:
    """The index of the column that the user named, or numbered from 1."""
    wanted = wanted.strip()
    labels = [column.label.casefold() for column in columns]
    if wanted.casefold() in labels:
        return labels.index(wanted.casefold())
    if wanted.isdecimal() and 1 <= int(wanted) <= len(columns):
        return int(wanted) - 1
    for keys in [column.key for column in columns], [Column(column.alias).key for column in columns]:
        if (key := Column(wanted).key) and key in keys:
            return keys.index(key)
    raise InputError(f"--channel: there is no column {wanted!r}; the columns are {_listed(columns)}")


def requested_channels(columns: Sequence[Column], requested: Mapping[str, str]) -> dict[str, int]:
    """Channel name -> column index, for those that the user named. Ambient light may be "none"."""
    return {
        name: find_column(columns, wanted)
        for name, wanted in requested.items()
        if name in SENSOR_CHANNELS and (name, wanted.strip().casefold()) != (AMBIENT, "none")
    }


def named_channels(columns: Sequence[Column], usable: Collection[int]) -> dict[str, int]:
    """Channel name -> column index, for the `usable` columns whose names are known."""
    roles = roles_of(columns)
    channels: dict[str, int] = {}
    # Sorting by name keeps the choice the same when columns are moved.
    for index in sorted(usable, key=lambda i: _preference(columns[i])):
        role = roles[index]
        for name in GREEN_CHANNELS if role == "green" else (role,):
            if name in SENSOR_CHANNELS and name not in channels:
                channels[name] = index
                break
    if not set(ACCELERATION_CHANNELS) <= set(channels):
        # A lone "x" or "y" is more often a plot's axis.
        return {name: index for name, index in channels.items() if name not in ACCELERATION_CHANNELS}
    return channels


def _preference(column: Column) -> tuple[bool, list[int], int, str]:
    """Raw before processed, "green" before "green 2", and "ppg" before "ppg_filtered"."""
    numbers = [int(word) for word in column.words if word.isdecimal()]
    return "raw" not in column.words, numbers, len(column.key), column.key


def choose_channels(
    columns: Sequence[Column], usable: Collection[int], requested: Mapping[str, str]
) -> dict[str, int]:
    """`find_channels` where there is no signal to go by."""
    channels, rivals = find_channels(columns, usable, requested)
    if len(rivals) > 1 and columns[rivals[0]].role != "ppg":
        raise unknown_pulse(columns)
    return channels


def find_channels(
    columns: Sequence[Column], usable: Collection[int], requested: Mapping[str, str]
) -> tuple[dict[str, int], list[int]]:
    """Channel name -> column index, and the columns that could be "ppg", of which it has the first.

    Requesting one optical channel, or one axis, turns off the rest.
    """
    chosen = requested_channels(columns, requested)
    free = [index for index in usable if index not in chosen.values()]
    named, roles = named_channels(columns, free), roles_of(columns)
    rivals = []
    if not set(OPTICAL_CHANNELS) & set(chosen):
        rivals = sorted((i for i in free if roles[i] == "ppg"), key=lambda i: _preference(columns[i]))
    for group in (OPTICAL_CHANNELS, (AMBIENT,), ACCELERATION_CHANNELS):
        if not set(group) & set(requested):
            chosen |= {name: named[name] for name in group if name in named}
    if not set(OPTICAL_CHANNELS) & set(chosen):
        rivals = _possible_pulses(columns, [i for i in free if i not in chosen.values()])
        chosen["ppg"] = rivals[0]
    return {name: chosen[name] for name in SENSOR_CHANNELS if name in chosen}, rivals


def _possible_pulses(columns: Sequence[Column], usable: Sequence[int]) -> list[int]:
    roles = roles_of(columns)
    for kinds in ({WAVE}, {RATE_OR_WAVE}, {None, *ACCELERATION_CHANNELS}):
        if candidates := [index for index in usable if roles[index] in kinds]:
            return candidates
    if [columns[index].key for index in usable] in (["sample"], ["samples"]):
        return list(usable)
    if set(ACCELERATION_CHANNELS) <= set(roles):
        raise InputError("the file holds acceleration but no pulse wave; give the PPG file")
    for column in (columns[index] for index in usable):
        if column.role == DERIVED:
            raise not_a_wave(column)
    raise unknown_pulse(columns)


def reference_columns(columns: Sequence[Column]) -> dict[str, int]:
    """The reference oximeter's values, as `edge-ppg convert` names them."""
    keys = [column.key.removesuffix("pct").removesuffix("bpm") for column in columns]
    found = {name: keys.index(Column(name).key) for name in REFERENCES if Column(name).key in keys}
    return found if len(found) == len(REFERENCES) else {}


def describe_column(columns: Sequence[Column], index: int) -> str:
    column = columns[index]
    name = column.label if column.alias in ("", TIME) else f"{column.label}: {column.alias}"
    return f"column {index + 1}" + (f" {name[:60]!r}" if name else "")


def channel_facts(columns: Sequence[Column], channels: Mapping[str, int]) -> dict[str, str]:
    """Where each channel is, and its unit. That of the axes is added once it is known."""
    facts = {name: describe_column(columns, index) for name, index in channels.items()}
    for name in facts.keys() - ACCELERATION_CHANNELS:
        column = columns[channels[name]]
        unit = next(iter(_BRACKETED.findall(column.label)), column.stated_unit).strip(" -")
        facts[name] += f", in {unit}" if unit else ", with no stated unit"
    return facts


def unknown_pulse(columns: Sequence[Column]) -> InputError:
    return InputError(
        f"cannot tell which column is the pulse wave among {_listed(columns)}; give --channel ppg=COLUMN"
    )


def not_a_wave(column: Column) -> InputError:
    return InputError(
        f"column {column.label!r} holds heart rates (bpm) or beat intervals, not a pulse wave; "
        "export the raw PPG, or name its column with --channel ppg=COLUMN"
    )


def _listed(columns: Sequence[Column], most: int = 24) -> str:
    names = [f"{number} {column.label[:40]}".strip() for number, column in enumerate(columns[:most], 1)]
    return ", ".join(names) + (", ..." if len(columns) > most else "")
