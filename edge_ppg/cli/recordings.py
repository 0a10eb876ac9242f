"""`edge-ppg inspect` and `edge-ppg convert`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge_ppg.cli.band_options import profiles_option, replay_profile
from edge_ppg.cli.exits import stoppable
from edge_ppg.cli.file_options import acceleration_option, file_options
from edge_ppg.cli.start import use_one_blas_thread
from firmware_bridge.text import printable

if TYPE_CHECKING:
    from edge_ppg.recordings.recording import Recording
    from firmware_bridge.events import Event


@click.command()
@click.argument("path", type=Path, metavar="FILE")
@file_options
@acceleration_option
@click.option("--packets", is_flag=True, help="List a recording's packets, commands and notices instead.")
@profiles_option
@stoppable()
def inspect(
    path: Path,
    rate_hz: float | None,
    columns: dict[str, str],
    acceleration: Path | None,
    packets: bool,
    profiles: tuple[Path, ...],
) -> None:
    """Say what FILE holds, and how it is read.

    For a file of samples: its format, each channel's column and unit, its clock and rate, its gaps, and what
    is ignored. For a recording: its devices, their real rates, and their lost and bad packets.
    """
    use_one_blas_thread()
    from edge_ppg.io.files.sessions import file_on_disk
    from edge_ppg.recordings.recording import is_recording

    if not (is_recording(path := file_on_disk(path)) or packets or profiles):
        from edge_ppg.io.files import open_file
        from edge_ppg.io.files.description import describe_source

        return _write(describe_source(open_file(path, rate_hz, columns, acceleration)))
    if columns or acceleration or rate_hz is not None:
        raise click.UsageError("--acceleration, --rate and --channel do not apply to a band's recording")
    _inspect_recording(path, packets, profiles)


def _write(lines: Iterator[str]) -> None:
    sys.stdout.writelines(printable(line) + "\n" for line in lines)
    sys.stdout.flush()


def _inspect_recording(path: Path, packets: bool, profiles: tuple[Path, ...]) -> None:
    from edge_ppg.recordings.description import describe_event, describe_survey
    from edge_ppg.recordings.recording import Recording
    from edge_ppg.recordings.survey import Survey

    with Recording(path) as recording:
        if packets:
            lines: Iterator[str] = map(describe_event, recording.events())
        else:
            events = _with_progress(recording, recording.events())
            lines = describe_survey(Survey(recording.targets, events, replay_profile(profiles)))
        _write(lines)


@click.command()
@click.argument("path", type=Path, metavar="RECORDING")
@click.argument("out", type=Path)
@click.option(
    "--band", metavar="WHICH", help="The number, name or address of one band, if there are several."
)
@profiles_option
@stoppable()
def convert(path: Path, out: Path, band: str | None, profiles: tuple[Path, ...]) -> None:
    """Write a recording's samples to OUT, a new .csv, .edf or .bdf file."""
    use_one_blas_thread()
    from edge_ppg.recordings import conversion
    from edge_ppg.recordings.recording import Recording

    with Recording(path) as recording:
        profile = replay_profile(profiles)
        conversion.convert(recording, out, band, profile, lambda events: _with_progress(recording, events))


def _with_progress(recording: "Recording", events: Iterator["Event"]) -> Iterator["Event"]:
    from tqdm import tqdm

    layout = "{percentage:3.0f}% |{bar}| {remaining} to go"
    return iter(
        tqdm(events, total=recording.event_count, bar_format=layout, delay=0.5, leave=False, disable=None)
    )
