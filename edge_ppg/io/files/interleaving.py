"""Tables in which rows take turns between LEDs, sensors or wearers."""

import logging
import math
import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from edge_ppg.channels import AMBIENT
from edge_ppg.errors import InputError
from edge_ppg.io.files.blocks import Blocks, quantile
from edge_ppg.io.files.clock import ClockColumn, first_stamps
from edge_ppg.io.files.columns import ONLY, Column, describe_column, named_channels
from edge_ppg.io.files.dialect import is_missing
from edge_ppg.io.files.layout import Layout

log = logging.getLogger(__name__)

_WEARER = re.compile(r"(device|subject|participant|wearer|user|patient|person|mac)(id|name|address|no)?")
_MOST_KEYS = 16
_LEAST_TURNS = 4


def _folded(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).casefold().strip(' ".').removesuffix(".0")


class Codes(dict[str, float]):
    """A cell -> the place of its text in `names`, or NaN if it is blank."""

    def __init__(self) -> None:
        self.names: dict[str, int] = {}

    def __missing__(self, cell: str) -> float:
        name = _folded(cell)
        self[cell] = math.nan if is_missing(name) else self.names.setdefault(name, len(self.names))
        return self[cell]


@dataclass(frozen=True)
class KeyColumn:
    """The column that says whose a row is. Its codes are the last column of a block."""

    index: int
    title: str
    channels: dict[str, str] = field(default_factory=dict)
    """Channel -> key, if the keys are the names of channels."""
    codes: Codes = field(default_factory=Codes)

    def rows_of(self, blocks: Blocks, key: str) -> Blocks:
        is_found = False
        for block in blocks:
            if len(rows := block[block[:, -1] == self.codes[key], :-1]):
                is_found = True
                yield rows
        if not is_found:
            raise InputError(f"--channel {ONLY}: no row has {key!r} in {self.title}")

    def rows_of_one(self, blocks: Blocks) -> Blocks:
        """All rows, as long as no key comes back after another."""
        runs: dict[float, None] = {}
        for block in blocks:
            codes = block[np.isfinite(block[:, -1]), -1]
            for code in codes[np.diff(codes, prepend=next(reversed(runs), -1)) != 0].tolist():
                if code in runs:
                    raise self.refusal()
                runs[code] = None
                if len(runs) == 2:
                    log.warning(f"{self.title} changes part-way; to read one part, {self._advice()}")
            yield block[:, :-1]

    def refusal(self) -> InputError:
        names = ", ".join(repr(name[:20]) for name in list(self.codes.names)[:4])
        return InputError(f"the rows take turns between {names} in {self.title}; {self._advice()}")

    def _advice(self) -> str:
        return f"give --channel {ONLY}=VALUE"


def find_key_column(
    layout: Layout, signals: Collection[int], clock: ClockColumn | None, only: str | None
) -> KeyColumn | None:
    """`signals` are the columns that may be the pulse. `only` is the key that the user asked for."""
    watched, stamps = None, first_stamps(layout, clock)
    for index, column in enumerate(layout.columns):
        key = KeyColumn(index, describe_column(layout.columns, index))
        codes = np.array([key.codes[row[index]] for row in layout.first_rows])
        names = list(key.codes.names)
        if (
            not 0 < len(names) <= _MOST_KEYS
            or (index in signals and column.role)
            or (clock and index == clock.index)
        ):
            continue
        named = named_channels(list(map(Column, names)), range(len(names))) if len(names) > 1 else {}
        if named.keys() - {AMBIENT} and len(signals) == 1:
            key.channels.update({channel: names[at] for channel, at in named.items()})
            return key
        if any(_take_turns(codes, layout.values[:, at], stamps) for at in signals if at != index):
            if only is None:
                raise key.refusal()
            return key
        if _WEARER.fullmatch(column.key) or (
            not watched and _folded(only or "") in names and index not in signals
        ):
            watched = key
    if only is not None and not watched:
        raise InputError(f"--channel {ONLY}: no column tells rows apart by values such as {only!r}")
    return watched


def _take_turns(codes: np.ndarray, values: np.ndarray, stamps: np.ndarray) -> bool:
    """Whether the values jump, or the stamps go back, as the key changes but not within a key."""
    is_known = np.isfinite(codes + values)
    codes, values, stamps = codes[is_known], values[is_known], stamps[is_known]
    is_turn = np.diff(codes) != 0
    if is_turn.sum() < max(_LEAST_TURNS, 2 * len(set(codes.tolist()))):
        return False
    order = np.argsort(codes, kind="stable")
    is_same = np.diff(codes[order]) == 0
    if np.mean(np.diff(stamps)[is_turn] < 0) > 0.2 and not (np.diff(stamps[order])[is_same] < 0).any():
        return True
    within, jumps = np.abs(np.diff(values[order]))[is_same], np.abs(np.diff(values))
    return (
        bool(within.sum() < 0.4 * jumps.sum())
        or quantile(jumps[is_turn], 0.5) > 3 * quantile(within, 0.95) > 0
    )
