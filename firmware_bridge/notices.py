"""What a link tells the user. A lasting problem is reported once."""

from collections.abc import Callable

from firmware_bridge.events import Kind
from firmware_bridge.text import printable

Emit = Callable[[Kind, str, bytes], None]
"""Takes an event's kind, characteristic and data."""


class Notices:
    def __init__(self, name: str, emit: Emit) -> None:
        self.name = name
        self._emit = emit
        self._said: set[str] = set()  # since data last came

    def problem(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self._emit(Kind.PROBLEM, "", printable(f"{self.name}: {text}").encode())

    def data_came(self, news: str) -> None:
        self._said.clear()
        self._emit(Kind.NOTICE, "", printable(f"{self.name}: {news}").encode())
