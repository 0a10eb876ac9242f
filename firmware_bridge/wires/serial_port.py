"""A serial port that carries a profile's packets or lines of text."""

import asyncio
import errno
from collections.abc import Sequence
from pathlib import PurePath

import serial
from serial.tools.list_ports import comports

from firmware_bridge.errors import LinkError
from firmware_bridge.events import Kind
from firmware_bridge.notices import Emit
from firmware_bridge.protocols.base import SERIAL_STREAM, BandProtocol, DeviceProtocol
from firmware_bridge.protocols.catalogue import built_in_protocols
from firmware_bridge.protocols.fixed_layout import FixedLayoutBand
from firmware_bridge.protocols.packets import MAX_PACKET_BYTES
from firmware_bridge.protocols.tables import TEXT, find_lines
from firmware_bridge.wires.wire import WAIT_S, Heard, Wire, WireOptions, table_band


class SerialPort(Wire):
    """`profiles` are the user's own, which are preferred to the built-in ones."""

    characteristic = SERIAL_STREAM
    mtu = MAX_PACKET_BYTES

    def __init__(
        self, path: str, profiles: Sequence[DeviceProtocol], options: WireOptions, emit: Emit
    ) -> None:
        self.name, self.address = PurePath(path).name, path
        self._own = _fit_for_a_port(profiles)
        self._options = options
        self._emit = emit
        try:
            self._port = serial.Serial(path, options.baud, timeout=WAIT_S, write_timeout=1, exclusive=True)
        except Exception as error:  # pyserial lets some of termios's own errors through
            raise LinkError(_why_not_open(error)) from error

    def read(self, *, wait: bool) -> bytes:
        try:
            first = self._port.read(1) if wait else b""
        except OSError as error:
            raise LinkError("the port was unplugged") from error
        try:
            return first + (self._port.read(waiting) if (waiting := self._port.in_waiting) else b"")
        except OSError:
            return first  # the next wait says so

    def recognise(self, heard: Heard) -> BandProtocol | None:
        stream = b"".join(data for _, data in heard)
        for band in (*self._own, *_fit_for_a_port(built_in_protocols())):
            if band.is_found_in(stream):
                return band
        lines = find_lines(stream)
        return lines and table_band(TEXT, heard, lines.labels, self._options, lines.marks)

    def why_unknown(self, heard: Heard) -> str:
        if not heard:
            return "nothing came; check the port and --baud, and that the board's sketch is running"
        last = b"".join(data for _, data in heard)[-60:]
        return (
            f"it sends neither like lines of numbers nor known packets, but {str(last)[1:]}; "
            f"check --baud (now {self._options.baud}), or give a --profile with 'stream = true'"
        )

    def start(self, protocol: BandProtocol | None) -> None:
        for band in [protocol] if protocol else self._own:
            asyncio.run(band.set_up(self))  # opening the port may have reset the board
            asyncio.run(band.start(self))

    def stop(self, protocol: BandProtocol) -> None:
        asyncio.run(protocol.stop(self))

    def close(self) -> None:
        self._port.close()

    async def write(self, characteristic: str, data: bytes) -> None:
        self._emit(Kind.COMMAND, SERIAL_STREAM, data)
        try:
            self._port.write(data)
        except OSError as error:
            raise LinkError("the port takes no commands") from error

    async def next_reply(self) -> bytes:
        raise LinkError("a port has no replies apart from its data")


def _fit_for_a_port(protocols: Sequence[DeviceProtocol]) -> list[FixedLayoutBand]:
    return [band for band in protocols if isinstance(band, FixedLayoutBand) and band.is_stream]


def _why_not_open(error: Exception) -> str:
    number = getattr(error, "errno", None)
    if number == errno.ENOENT:
        ports = ", ".join(sorted(port.device for port in comports()))
        return f"no such port; plug the board in, with a cable that carries data (found: {ports or 'none'})"
    if number == errno.EACCES:
        return "this user may not use the port; run 'sudo usermod -aG dialout $USER' and log in again"
    if number in (errno.EAGAIN, errno.EBUSY):
        return "the port is in use; close the serial monitor or the other run"
    return f"it cannot be opened as a serial port ({error})"
