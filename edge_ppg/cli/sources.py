"""What the SOURCE argument can name."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import click

from edge_ppg.io.source import SampleSource


@dataclass(frozen=True)
class NamedSource:
    """Samples, with what a person is told about them."""

    title: str
    samples: SampleSource
    limit_s: int | None
    caption_at: Callable[[int], str] = lambda _time_s: ""
    notice: str = ""
    """Goes to stderr when the readings are written in a format that has no place for the title."""
    calibration: str | None = None

    @property
    def is_live(self) -> bool:
        """Whether the samples have no known end."""
        return self.samples.fraction_read is None


def open_source(
    name: str,
    rate_hz: float | None,
    columns: dict[str, str],
    limit_s: int | None,
    *,
    paced: bool,
    acceleration: Path | None = None,
) -> NamedSource:
    """Open the demo, which plays in real time if `paced`, or a file."""
    if name == "demo":
        from edge_ppg.io import demo

        if columns or rate_hz is not None or acceleration:
            raise click.UsageError("--acceleration, --rate and --channel describe a file, not the demo")
        return NamedSource(
            title="Demo (simulated signal)",
            samples=demo.open_demo(paced=paced),
            limit_s=limit_s or demo.DEFAULT_DURATION_S,
            caption_at=demo.activity_at,
            notice="Demo: these readings come from a simulated signal.",
            calibration="maxim",
        )

    from edge_ppg.io.files import open_file

    title = "standard input" if name == "-" else name
    return NamedSource(title, open_file(name, rate_hz, columns, acceleration), limit_s)
