"""EmotiBit's raw file: one packet a line, each with a few samples of one sensor."""

import logging
import re
from collections import deque
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np

from edge_ppg.channels import OPTICAL_CHANNELS
from edge_ppg.errors import InputError
from edge_ppg.io.files.blocks import Blocks, nan_if_unusable
from edge_ppg.io.files.cadence import measure_cadence
from edge_ppg.io.files.columns import ONLY, TIME, Column, choose_channels
from edge_ppg.io.files.streams import Text
from edge_ppg.io.files.tracks import Track, warn_if_rates_differ

log = logging.getLogger(__name__)

_TAGS = {"PG": "green", "PR": "red", "PI": "ir", "AX": "acc_x", "AY": "acc_y", "AZ": "acc_z"}
# Milliseconds at the last sample, packet number, sample count, tag, version, reliability, samples.
_PACKET = r"^([\d.]{1,16}(?:E\+0\d)?),[\d.E+]+,(\d{1,4})(?:\.0+)?,(TAG),[\d.]+,[\d.]+,(.*)"
_GROUPED_IN_QUOTES = re.compile(r'"[1-9]\d{0,2}(,\d{3})+(\.\d+)?"')
_PREVIEW_LINES = 1000
_PREVIEW_PACKETS = 40
_SILENCE_MS = 2000
_LEAST_RESTART_MS = 5000


class Packets(NamedTuple):
    """One sensor's, in flat lists: a list for each packet would keep the garbage collector busy."""

    stamps_ms: list[int]
    """Of each packet's last sample."""
    sizes: list[int]
    values: list[float]


def _packets_in(text: str, tag_pattern: str) -> list[tuple[str, str, str, str]]:
    lines = text.count("\n")
    separator = next((mark for mark in ";\t" if text.count(mark) > lines), ",")
    if separator == "," and '"' in text:
        text = _GROUPED_IN_QUOTES.sub(lambda number: number[0].replace(",", ""), text)
    elif separator != "," and text.count(",") > lines / 10:  # With decimal commas, a point groups thousands.
        text = text.replace(".", "").replace(",", ".")
    for unwanted in '" \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}':
        text = text.replace(unwanted, "")
    text = text.replace(separator, ",")
    return re.findall(_PACKET.replace("TAG", tag_pattern), text, re.MULTILINE)


def _saved_stamp_ms(stamp: str) -> int:
    """As a spreadsheet rewrites it. It is a whole number, so 114.897 has its thousands grouped."""
    return round(float(stamp.replace(".", "") if re.fullmatch(r"\d{1,3}(\.\d{3})+", stamp) else stamp))


def is_emotibit(text: Text) -> bool:
    packets = _packets_in(text.head(30), "[A-Z][A-Z0-9%]")
    return len({tag for _, _, tag, _ in packets}) > 2


def read_emotibit(text: Text, rate_hz: float | None, requested: Mapping[str, str]) -> list[Track]:
    head = _Parser(list(_TAGS)).parse(text.head(_PREVIEW_LINES))
    periods_s = {tag: period_s for tag in _TAGS if (period_s := _period_s(head[tag]))}
    if not any(_TAGS[tag] in OPTICAL_CHANNELS for tag in periods_s):
        raise InputError(f"{text.name} is an EmotiBit file, but it starts with no PG, PR or PI packets")
    if of_tables := requested.keys() & {TIME, ONLY}:
        raise InputError(f"--channel {min(of_tables)} is for tables; an EmotiBit packet carries its own time")
    tags = list(periods_s)
    columns = [Column(_TAGS[tag]) for tag in tags]
    by_name = {name: _TAGS.get(wanted.upper(), wanted) for name, wanted in requested.items()}
    chosen = {
        name: tags[index] for name, index in choose_channels(columns, range(len(tags)), by_name).items()
    }

    lead = next(iter(chosen.values()))
    origin_s = head[lead].stamps_ms[0] / 1000 - (head[lead].sizes[0] - 1) * periods_s[lead]
    warn_if_rates_differ(1 / periods_s[lead], rate_hz)
    parser = _Parser(list(chosen.values()))
    streams = _fan_out(map(parser.parse_marking_silence, text.chunks()), list(chosen.values()))
    facts = {name: f"packets tagged {tag}" + ", in g" * tag.startswith("A") for name, tag in chosen.items()}
    facts |= {
        "Format": "EmotiBit packets",
        "Clock": "each packet's milliseconds",
        "Ignored": "all other tags",
    }
    facts["Rate"] = f"{1 / periods_s[lead]:.6g} Hz, from the first stamps"
    return [
        Track(
            (name,),
            1 / periods_s[tag],
            _rows(stream, periods_s[tag], origin_s),
            fraction_read=text.progress,
            facts=facts,
        )
        for (name, tag), stream in zip(chosen.items(), streams, strict=True)
    ]


def _fan_out(chunks: Iterator[dict[str, Packets]], tags: list[str]) -> list[Iterator[Packets]]:
    """One stream per tag. `itertools.tee` would hold dozens of chunks at a time."""
    queues: list[deque[Packets]] = [deque() for _ in tags]

    def stream(own: deque[Packets]) -> Iterator[Packets]:
        while True:
            if not own:
                if (chunk := next(chunks, None)) is None:
                    return
                for tag, queue in zip(tags, queues, strict=True):
                    queue.append(chunk[tag])
            yield own.popleft()

    return [stream(queue) for queue in queues]


class _Parser:
    def __init__(self, tags: list[str]) -> None:
        self._tags = tags
        self._latest_ms = 0
        self._offset_ms = 0

    def parse(self, text: str) -> dict[str, Packets]:
        """Whole packets by tag. A damaged one is left out, which makes a gap."""
        packets: dict[str, Packets] = {tag: Packets([], [], []) for tag in self._tags}
        for stamp, count, tag, cells in _packets_in(text, "|".join(self._tags)):
            try:
                stamp_ms = int(stamp) if stamp.isdecimal() else _saved_stamp_ms(stamp)
                values = list(map(float, cells.rstrip(",").split(",")))
            except ValueError:
                continue
            if len(values) != int(count):
                continue
            stamp_ms += self._offset_ms
            if stamp_ms > self._latest_ms:
                self._latest_ms = stamp_ms
            elif stamp_ms < self._latest_ms - _LEAST_RESTART_MS:
                log.warning("the EmotiBit's clock restarts; reading on after a short gap")
                self._latest_ms += _SILENCE_MS
                self._offset_ms += self._latest_ms - stamp_ms
                stamp_ms = self._latest_ms
            stamps_ms, sizes, all_values = packets[tag]
            stamps_ms.append(stamp_ms)
            sizes.append(len(values))
            all_values += values
        return packets

    def parse_marking_silence(self, text: str) -> dict[str, Packets]:
        """Give a silent sensor a lost sample, so that the others never wait for it."""
        packets = self.parse(text)
        lost = Packets([self._latest_ms - _SILENCE_MS], [1], [np.nan])
        return {tag: found if found.sizes else lost for tag, found in packets.items()}


def _period_s(packets: Packets) -> float | None:
    first = islice(zip(packets.stamps_ms, packets.sizes, strict=True), _PREVIEW_PACKETS)
    stamps_ms = [stamp for last_ms, size in first for stamp in (*[np.nan] * (size - 1), last_ms)]
    cadence = measure_cadence(np.array(stamps_ms))
    return cadence.period / 1000 if cadence else None


def _rows(stream: Iterator[Packets], period_s: float, origin_s: float) -> Blocks:
    for packets in stream:
        stamps_ms, counts, values = map(np.array, packets)
        stamps_s = stamps_ms / 1000 - origin_s
        before_last = np.repeat(np.cumsum(counts), counts) - 1 - np.arange(len(values))
        times_s = np.repeat(stamps_s, counts) - before_last * period_s
        yield np.column_stack([times_s, nan_if_unusable(values)])
