"""Outlets show readings as they happen, beside the standard output: the live page and MQTT."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from edge_ppg.monitor import Monitor
from edge_ppg.reading import Reading


@dataclass(frozen=True)
class LinkState:
    """A band's radio link."""

    is_connected: bool
    battery_pct: int | None = None
    lost_pct: float | None = None
    """Of the samples of the last few seconds."""


@dataclass(frozen=True)
class SourceState:
    """One source of a run, as it now stands. The title, key and note may hold any text."""

    index: int
    title: str
    key: str = ""
    """Tells it from other sources, and is the same in the next run. Empty until a band has answered."""
    note: str = ""
    is_replay: bool = False
    link: LinkState | None = None
    full_scale: float | None = None
    """The highest value that an LED's channel can take, where that is known."""
    has_run_out: bool = False
    """Its file or stream was read to the end."""

    @property
    def is_away(self) -> bool:
        return self.link is not None and not self.link.is_connected


@dataclass(frozen=True)
class Latest:
    """A reading, while it is still the monitor's newest."""

    reading: Reading
    monitor: Monitor
    context: Mapping[str, Any] = field(default_factory=dict)
    """What a band adds to the reading's line."""


class Outlet(Protocol):
    def update(self, source: SourceState, latest: Latest | None = None) -> None:
        """Take a reading, or just news of the source. It runs on the monitor's thread, so it never waits."""


Outlets = Sequence[Outlet]


def update_all(outlets: Outlets, source: SourceState, latest: Latest | None = None) -> None:
    for outlet in outlets:
        outlet.update(source, latest)
