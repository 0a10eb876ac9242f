"""The argument and options of the commands that read one recording to its end."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edge_ppg.cli.band_options import LIVE_PREFIXES
from edge_ppg.cli.file_options import acceleration_option, file_options

if TYPE_CHECKING:
    from edge_ppg.io.monitor_options import MonitorOptions
    from edge_ppg.recordings.replay import FileOptions, Replay


@dataclass(frozen=True)
class WholeRecording:
    """A file of samples or of bands, standard input, or the demo."""

    name: str
    options: "FileOptions"

    def __post_init__(self) -> None:
        from edge_ppg.recordings.recording import is_recording

        options = self.options
        if self.name.startswith(LIVE_PREFIXES):
            raise click.UsageError(
                f"this needs a recording; 'edge-ppg run {self.name} --record FILE' makes one"
            )
        has_bands = self.path is not None and is_recording(self.path)
        if has_bands and (options.columns or options.acceleration or options.rate_hz is not None):
            raise click.UsageError(
                "--acceleration, --rate and --channel do not apply to a band: its rate is measured"
            )
        if not has_bands and (options.band is not None or options.profile):
            raise click.UsageError("--band and --profile apply only to a recording made with --record")

    @property
    def path(self) -> Path | None:
        from edge_ppg.io.files.sessions import file_on_disk

        return None if self.name in ("demo", "-") else file_on_disk(Path(self.name))

    @property
    def title(self) -> str:
        from edge_ppg.analysis.study.participants import telling_path

        path = Path(os.path.abspath(self.name))  # noqa: PTH100, as a link keeps its own name
        return "standard input" if self.name == "-" else telling_path(path).as_posix()

    @contextmanager
    def replay(
        self, monitoring: "MonitorOptions", *, one_band: bool = False
    ) -> Iterator[tuple[str, "Replay"]]:
        """With its title, which for the demo says more."""
        from edge_ppg.cli.sources import open_source
        from edge_ppg.recordings.replay import replay_file, replay_samples

        options = self.options
        if self.name != "demo":
            with replay_file(self.path or Path(self.name), options, monitoring, one_band=one_band) as replay:
                yield self.title, replay
            return
        demo = open_source(
            "demo",
            options.rate_hz,
            dict(options.columns),
            options.limit_s,
            paced=False,
            acceleration=options.acceleration,
        )
        monitor = monitoring.new_monitor(demo.samples.rate_hz, demo.samples.channels, demo.calibration)
        yield demo.title, replay_samples(demo.title, demo.samples, monitor, demo.limit_s)


def recording_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add FILE and the options for reading it, and pass them as one `WholeRecording`, named `recording`."""

    @click.argument("source_name", metavar="FILE")
    @click.option(
        "--seconds", type=click.IntRange(min=1), metavar="N", help="Stop after N seconds of signal."
    )
    @file_options
    @acceleration_option
    @click.option("--band", metavar="WHICH", help="Only the recorded band with this number, name or address.")
    @click.option(
        "--profile", type=Path, metavar="FILE", help="Decode a recorded band anew with this profile."
    )
    @wraps(command)
    def gathering(
        source_name: str,
        seconds: int | None,
        rate_hz: float | None,
        columns: dict[str, str],
        acceleration: Path | None,
        band: str | None,
        profile: Path | None,
        **others: Any,
    ) -> None:
        from edge_ppg.recordings.replay import FileOptions

        options = FileOptions(rate_hz, columns, profile, band, seconds, acceleration)
        command(recording=WholeRecording(source_name, options), **others)

    return gathering


events_option = click.option(
    "--events",
    type=Path,
    metavar="FILE",
    help="A table of condition, start, end and perhaps participant, in place of the recordings' own markers.",
)
