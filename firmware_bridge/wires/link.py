"""Keeps one port or stream open for as long as the run lasts."""

import threading
import time
from contextlib import closing, suppress

from firmware_bridge.errors import LinkError
from firmware_bridge.events import LSL_PREFIX, Identity, Kind, Target
from firmware_bridge.notices import Emit, Notices
from firmware_bridge.protocols.base import BandProtocol, Frame
from firmware_bridge.protocols.tables import TEXT, TableBand
from firmware_bridge.radio.options import RadioOptions
from firmware_bridge.wires.wire import Wire, WireOptions

_PAUSE_S = 0.5
_REST_S = 0.07  # between reads: waking for each line would cost more than all the rest
_SETTLE_S = 0.015  # for the tail of a packet that has begun to come
_RESTART_S = 2.0  # many boards reset when their port is opened, and miss a command until they have booted
_RECOGNITION_S = 10.0
_TRUSTED_S = 1.0
_TRIES_AT_START = 3


class WireLink:
    """Once a band has been recognised, it is taken to be the same one after each reconnection."""

    def __init__(
        self, target: Target, options: RadioOptions, wire: WireOptions, emit: Emit, stopping: threading.Event
    ) -> None:
        self._selector = target.selector
        self._options = options
        self._wire_options = wire
        self._emit = emit
        self._stopping = stopping
        self._notices = Notices(target.selector, emit)
        self._protocol: BandProtocol | None = None
        self._address: str | None = None
        self._absent_s = 0.0

    def run(self) -> None:
        """Runs until `stopping`. Raises only for a band that has never worked and is not waited for."""
        tries = 0
        while not self._stopping.is_set():
            try:
                tries += 1
                with closing(self._open()) as wire:
                    tries = _TRIES_AT_START
                    self._stream(wire)
            except LinkError as error:
                if self._protocol or self._options.wait:
                    self._notices.problem(f"{error}; trying again")
                elif tries >= _TRIES_AT_START:
                    raise LinkError(f"{self._selector}: {error}") from error
                if self._protocol and time.monotonic() - self._absent_s >= 1:
                    self._absent_s = time.monotonic()
                    self._emit(Kind.ABSENT, "", b"")
            self._stopping.wait(_PAUSE_S)

    def _open(self) -> Wire:
        name = self._selector.partition(":")[2]
        if self._selector.startswith(LSL_PREFIX):
            from firmware_bridge.wires.lsl_stream import LslStream

            return LslStream(name, self._address, self._wire_options)
        from firmware_bridge.wires.serial_port import SerialPort

        return SerialPort(name, self._options.profiles, self._wire_options, self._emit)

    def _stream(self, wire: Wire) -> None:
        try:
            is_new = self._protocol is None
            if protocol := self._protocol or self._recognise(wire):
                self._protocol, self._address = protocol, wire.address
                table = protocol.description() if isinstance(protocol, TableBand) else None
                identity = Identity(wire.name, wire.address, protocol.name, protocol.profile_text, table)
                self._emit(Kind.CONNECTED, "", identity.to_json())
                self._watch(wire, protocol, _described(protocol) if is_new else "reconnected")
        finally:
            if self._protocol and self._stopping.is_set():
                with suppress(LinkError):
                    wire.stop(self._protocol)
            self._emit(Kind.DISCONNECTED, "", b"")

    def _recognise(self, wire: Wire) -> BandProtocol | None:
        """None if the run ends first. What is heard meanwhile is passed on, and decoded afterwards."""
        heard: list[tuple[float, bytes]] = []
        opened_s = started_s = time.monotonic()
        while not self._stopping.is_set():
            data, now_s = self._read(wire), time.monotonic()
            if data:
                heard.append((now_s, data))
                if protocol := wire.recognise(heard):
                    return self._options.with_leds(protocol, self._notices)
            if now_s - opened_s > _RECOGNITION_S:
                raise LinkError(wire.why_unknown(heard))
            if now_s - started_s > _RESTART_S:
                wire.start(None)
                started_s = time.monotonic()
        return None

    def _watch(self, wire: Wire, protocol: BandProtocol, news: str) -> None:
        decode = protocol.new_decoder()
        wire.start(protocol)
        data_s = heard_s = started_s = time.monotonic()
        settles = protocol.name != TEXT  # a line's tail can as well come with the next read
        while not self._stopping.is_set():
            data, now_s = self._read(wire, settles=settles), time.monotonic()
            if data and not news:
                heard_s = now_s
            # Decoding here only shows that the band is alive, so most reads can do without.
            is_checked = data and (news or now_s - data_s > _TRUSTED_S)
            if is_checked and any(
                isinstance(item, Frame) for item in decode(wire.characteristic, data, now_s)
            ):
                data_s = heard_s = now_s
                if news:
                    self._notices.data_came(news)
                    news = ""
            if now_s - data_s > protocol.silence_limit_s:
                raise LinkError(f"no data came for {protocol.silence_limit_s:g} s")
            is_due = protocol.repeat_start_s and now_s - started_s > protocol.repeat_start_s
            if is_due or now_s - max(heard_s, started_s) > _RESTART_S:
                wire.start(protocol)
                started_s = time.monotonic()

    def _read(self, wire: Wire, *, settles: bool = True) -> bytes:
        """It ends just after something new has come, so that its time is that of the last sample in it."""
        time.sleep(_REST_S)
        data = b""
        try:
            data += wire.read(wait=False)
            data += wire.read(wait=True)
            if settles:
                time.sleep(_SETTLE_S)
                data += wire.read(wait=False)
        finally:
            if data:
                self._emit(Kind.PACKET, wire.characteristic, data)
        return data


def _described(protocol: BandProtocol) -> str:
    channels = list(protocol.channels)
    if isinstance(protocol, TableBand):
        channels = [f"{name} from column {index + 1}" for name, (index, _) in protocol.columns.items()]
    return f"streaming as {protocol.name}, at about {protocol.rate_hz:g} Hz: {', '.join(channels)}"
