"""Reads a profile: the TOML file that describes a band with a fixed packet layout."""

import difflib
import re
import tomllib
import uuid
from collections.abc import Collection
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

from firmware_bridge.errors import ProfileError
from firmware_bridge.protocols.base import AMBIENT, is_led, sig_uuid
from firmware_bridge.protocols.fixed_layout import CLOCK_PLACEHOLDERS, Command, FixedLayoutBand
from firmware_bridge.protocols.layout import NUMBER_TYPES, ByteOrder, Field, RecordLayout
from firmware_bridge.protocols.packets import CHECKSUMS, MAX_PACKET_BYTES, Checksum, PacketLayout, Pattern

_VERSION = 1
_MAX_WAIT_S = 10
_PUBLISHED_CURVES = ("maxim",)  # never a file: a recording carries its profile to other machines
_REQUIRED: Any = object()
_TYPE_NAMES = {str: "text in quotes", int: "a whole number", float: "a number", bool: "true or false"}
_TYPE_NAMES |= {list: "a list in [ ]", dict: "a table"}
_TOP_KEYS = (
    *("version", "name", "advertised_name", "pairing", "rate_hz", "byte_order", "record_size", "ignore"),
    *("uuids", "commands", "leds", "packets", "channels", "extras", "calibration"),
    *("full_scale", "stream", "checksum"),
)


def load_profile(path: Path) -> FixedLayoutBand:
    """Read a profile file. Any mistake in it raises a `ProfileError` that names the file and the key."""
    try:
        return parse_profile(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ProfileError(f"cannot read the profile {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ProfileError(f"{path}: a profile must be saved as UTF-8 text") from None
    except ProfileError as error:
        raise ProfileError(f"{path}: {error}") from None


def parse_profile(text: str) -> FixedLayoutBand:
    """The band that a profile's text describes."""
    try:
        top = _Table(tomllib.loads(text), "")
    except tomllib.TOMLDecodeError as error:
        raise ProfileError(f"not valid TOML: {error}") from None
    if top.get("version", int, _VERSION) != _VERSION:
        raise top.mistake("version", f"must be {_VERSION}; a later one needs a later edge-ppg")
    top.allow_only(_TOP_KEYS)
    byte_order = top.choice("byte_order", ("big", "little"))
    tables = top.tables("packets")
    shared = _record(top, byte_order)
    records = [
        _record(table, byte_order) if {"channels", "extras"} & {*table.names()} else shared
        for table in tables
    ]
    channels = tuple(dict.fromkeys(name for record in (shared, *records) for name in record.channels))
    extras = tuple(dict.fromkeys(name for record in (shared, *records) for name in record.extras))
    if not shared.light or {*channels} & {*extras}:
        raise top.mistake(
            "channels", "must name at least one channel of light, and none that is also in extras"
        )

    leds = top.table("leds", {})
    led_limit = leds.number("limit", int, 1, 255, 255)
    drive = {led: leds.number(led, int, 0, led_limit) for led in leds.names() if led != "limit"}
    commands = top.table("commands", {}).allow_only(("setup", "start", "stop", "repeat_start_s"))
    is_stream = top.get("stream", bool, False)
    uuids = top.table("uuids", {} if is_stream else _REQUIRED).allow_only(("service", "notify", "write"))
    on_radio = "uuids" in top.names()
    packets = [
        _packet_layout(table, byte_order, record, shared, (*channels, *extras))
        for table, record in zip(tables, records, strict=True)
    ]
    with_light = [packet for packet in packets if not packet.side_rate_hz]
    if len({(packet.counter and packet.counter.bits, packet.stamp is None) for packet in with_light}) != 1:
        raise top.mistake(
            "packets", "must list at least one, and all with light must agree on having a counter and a stamp"
        )
    if is_stream and not all(packet.records and set(packet.pattern) - {None} for packet in packets):
        raise top.mistake("packets", "in a stream must each have a match, and records or count")
    counter = with_light[0].counter
    return FixedLayoutBand(
        name=top.get("name", str),
        advertised_name=top.get("advertised_name", str, None),
        needs_pairing=top.get("pairing", bool, False),
        rate_hz=top.number("rate_hz", float, 1, 10_000),
        channels=channels,
        extras=extras,
        service_uuid=uuids.uuid("service") if on_radio else "",
        notify_uuids=(uuids.uuid("notify"),) if on_radio else (),
        write_uuid=uuids.uuid("write") if on_radio and commands.names() else "",
        byte_order=byte_order,
        commands={step: commands.commands(step, drive) for step in ("setup", "start", "stop")},
        repeat_start_s=commands.number("repeat_start_s", float, 1, 86_400, None),
        leds=drive,
        led_limit=led_limit,
        packets=packets,
        ignored=[top.pattern("ignore", pattern) for pattern in top.texts("ignore")],
        counter_modulus=2**counter.bits if counter else None,
        checksum=_checksum(top.table("checksum"), byte_order) if "checksum" in top.names() else None,
        is_stream=is_stream,
        full_scale=top.number("full_scale", float, 1e-12, 1e12, None),
        profile_text=text,
        calibration=top.choice("calibration", _PUBLISHED_CURVES) if "calibration" in top.names() else None,
    )


class _Record(NamedTuple):
    channels: dict[str, Field]
    extras: dict[str, Field]
    layout: RecordLayout

    @property
    def light(self) -> set[str]:
        return set(filter(is_led, self.channels))


def _record(table: "_Table", byte_order: ByteOrder) -> _Record:
    size = table.number("record_size", int, 1, MAX_PACKET_BYTES)
    channels, extras = (table.table(key, {}).fields(byte_order, size) for key in ("channels", "extras"))
    for first, second in combinations(sorted(channels, key=lambda name: channels[name].at), 2):
        if _bits_in_record(channels[first]) & _bits_in_record(channels[second]):
            raise table.mistake(
                f"channels.{second}", f"starts inside channels.{first}; check 'at' and 'type'"
            )
    if AMBIENT in extras and AMBIENT not in channels:  # where release 0.2.0 had it
        channels[AMBIENT] = extras.pop(AMBIENT)
    return _Record(channels, extras, RecordLayout(size, [*channels.values(), *extras.values()]))


def _bits_in_record(field: Field) -> int:
    mask = (field.mask or 256**field.size - 1).to_bytes(field.size, field.byte_order)
    return int.from_bytes(mask, "little") << 8 * field.at


def _checksum(table: "_Table", byte_order: ByteOrder) -> Checksum:
    table.allow_only(("type", "from"))
    return Checksum(
        table.choice("type", CHECKSUMS), table.number("from", int, 0, MAX_PACKET_BYTES, 0), byte_order
    )


def _packet_layout(
    table: "_Table", byte_order: ByteOrder, record: _Record, shared: _Record, names: tuple[str, ...]
) -> PacketLayout:
    own_keys = () if record is shared else ("record_size", *(() if record.light else ("rate_hz",)))
    table.allow_only(
        (
            "match",
            "records_at",
            "records",
            "count",
            "counter",
            "stamp",
            "values",
            "channels",
            "extras",
            *own_keys,
        )
    )
    if record.light not in (shared.light, set()) or not record.layout.fields:
        raise table.mistake(
            "channels", "must have all of the band's LEDs, or else only acceleration or extras"
        )
    record_size = record.layout.size
    records_at = table.number("records_at", int, 0, MAX_PACKET_BYTES - record_size)
    header = {
        key: table.field(key, byte_order, records_at) if key in table.names() else None
        for key in ("count", "counter", "stamp")
    }
    for key, field in header.items():
        if field and field.type[0] != "u":
            raise table.mistake(key, "must have an unsigned type, such as u8")
    records = table.number("records", int, 1, (MAX_PACKET_BYTES - records_at) // record_size, None)
    if records and header["count"]:
        raise table.mistake("records", "and count both say how many records there are; keep one")
    return PacketLayout(
        pattern=table.pattern("match", table.get("match", str, "")),
        records_at=records_at,
        records=records or header["count"],
        counter=header["counter"],
        stamp=header["stamp"],
        values=table.table("values", {}).fields(byte_order, records_at),
        record=record.layout,
        columns=tuple(map(names.index, (*record.channels, *record.extras))),
        side_rate_hz=None if record.light else table.number("rate_hz", float, 0.5, 10_000),
    )


class _Table:
    """A TOML table that knows its place in the file, so that each mistake can be named."""

    def __init__(self, content: dict[str, Any], prefix: str) -> None:
        self._content = content
        self._prefix = prefix

    def mistake(self, key: str, problem: str) -> ProfileError:
        return ProfileError(f"{self._prefix}{key} {problem}")

    def names(self) -> list[str]:
        return list(self._content)

    def allow_only(self, keys: Collection[str]) -> "_Table":
        for key in self._content:
            if key not in keys:
                close = difflib.get_close_matches(key, keys, n=1)
                hint = f"did you mean {close[0]}?" if close else f"choose from {', '.join(keys)}"
                raise self.mistake(key, f"is not a known key; {hint}")
        return self

    def get(self, key: str, kind: type, default: Any = _REQUIRED) -> Any:
        if key not in self._content:
            if default is _REQUIRED:
                raise self.mistake(key, "is missing")
            return default
        value = self._content[key]
        if type(value) is not kind and (type(value), kind) != (int, float):
            raise self.mistake(key, f"must be {_TYPE_NAMES[kind]}, not {value!r}")
        return value

    def number(self, key: str, kind: type, low: float, high: float, default: Any = _REQUIRED) -> Any:
        value = self.get(key, kind, default)
        if value is not None and not low <= value <= high:
            raise self.mistake(key, f"must be from {low:g} to {high:g}, not {value}")
        return value

    def choice(self, key: str, choices: Collection[str]) -> Any:
        if (value := self.get(key, str)) not in choices:
            raise self.mistake(key, f"must be one of {', '.join(choices)}, not {value!r}")
        return value

    def table(self, key: str, default: Any = _REQUIRED) -> "_Table":
        return _Table(self.get(key, dict, default), f"{self._prefix}{key}.")

    def tables(self, key: str) -> list["_Table"]:
        items = self._content.get(key)
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            raise self.mistake(key, f"must be given as one or more [[{key}]] tables")
        return [_Table(item, f"{key}[{number}].") for number, item in enumerate(items, 1)]

    def texts(self, key: str) -> list[str]:
        items = self.get(key, list, [])
        if not all(isinstance(item, str) for item in items):
            raise self.mistake(key, 'must list text in quotes, such as ["01 02"]')
        return items

    def uuid(self, key: str) -> str:
        text = self.get(key, str)
        try:
            return (
                sig_uuid(int(text, 16)) if re.fullmatch("(0x)?[0-9a-fA-F]{4}", text) else str(uuid.UUID(text))
            )
        except ValueError:
            raise self.mistake(key, f"must be a UUID of 4 or 32 hex digits, not {text!r}") from None

    def field(self, key: str, byte_order: ByteOrder, room_bytes: int) -> Field:
        table = self.table(key).allow_only(("at", "type", "scale", "mask"))
        at = table.number("at", int, 0, MAX_PACKET_BYTES)
        scale = table.number("scale", float, -1e12, 1e12, 1.0)
        field = Field(
            at,
            table.choice("type", NUMBER_TYPES),
            byte_order,
            scale,
            table.number("mask", int, 1, 2**32 - 1) if "mask" in table.names() else 0,
        )
        if field.end > room_bytes:
            raise self.mistake(key, f"needs {field.end} bytes, but its record or header has {room_bytes}")
        is_one_run = field.mask >> field.shift == (1 << field.bits) - 1 and field.mask < 256**field.size
        if field.mask and (not is_one_run or field.type in ("u64", "f32")):
            raise table.mistake("mask", "must be one run of bits, such as 0x3FFFF, in an integer of up to 32")
        if not scale:
            raise table.mistake("scale", "must not be 0")
        return field

    def fields(self, byte_order: ByteOrder, room_bytes: int) -> dict[str, Field]:
        for name in self._content:
            # These names head the columns of converted files, where "=..." would be a formula.
            if not re.fullmatch("[a-z][a-z0-9_]{0,15}", name):
                raise self.mistake(name, "must be named with up to 16 small letters, digits and _")
        return {name: self.field(name, byte_order, room_bytes) for name in self._content}

    def pattern(self, key: str, text: str) -> Pattern:
        return tuple(None if isinstance(part, str) else part for part in self._split(key, text, {"??"}))

    def commands(self, key: str, leds: Collection[str]) -> list[Command]:
        placeholders = {f"{{{name}}}" for name in (*leds, *CLOCK_PLACEHOLDERS)}
        commands: list[Command] = []
        for text in self.texts(key):
            if wait := re.fullmatch(r"wait ([0-9]+\.?[0-9]*)", text):
                commands.append(float(wait[1]))
            else:
                parts = self._split(key, text, placeholders)
                commands.append(tuple(part.strip("{}") if isinstance(part, str) else part for part in parts))
        if sum(command for command in commands if isinstance(command, float)) > _MAX_WAIT_S:
            raise self.mistake(key, f"may wait {_MAX_WAIT_S} s in all, and no longer")
        return commands

    def _split(self, key: str, text: str, words: Collection[str]) -> list[int | str]:
        parts: list[int | str] = []
        for word in text.split():
            if word in words:
                parts.append(word)
            elif re.fullmatch("(0x)?([0-9a-fA-F]{2})+", word):
                parts += bytes.fromhex(word.removeprefix("0x"))
            else:
                raise self.mistake(
                    key, f"holds {word!r}; use pairs of hex digits, or {', '.join(sorted(words))}"
                )
        return parts
