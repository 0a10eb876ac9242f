"""`python -m benchmarks.bridge.kills`: SIGKILL a recording run at random moments, and see what is left."""

import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from random import Random

import click

from edge_ppg.cli.exits import one_line_errors
from edge_ppg.recordings.recording import Recording
from edge_ppg.recordings.survey import Survey
from edge_ppg.simulation.virtual.devices import VirtualWeBe
from edge_ppg.simulation.virtual.peripheral import Peripheral
from edge_ppg.simulation.virtual.rig import ADDRESS_VARIABLE, virtual_rig
from edge_ppg.simulation.virtual.wearer import Wearer

_LIFETIME_S = (0, 5)  # after the first packet


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--kills", type=click.IntRange(min=1), default=20, show_default=True)
@one_line_errors()
def main(kills: int) -> None:
    """Each run but the first also has to take over the band that the last one left connected."""
    random = Random(0)
    losses_s = []
    with virtual_rig([Peripheral(VirtualWeBe(Wearer()))]) as rig, tempfile.TemporaryDirectory() as folder:
        for number in range(kills):
            path = Path(folder, f"{number}.sqlite")
            command = [sys.executable, "-m", "edge_ppg", "run", "ble:We-Be", "--record", str(path)]
            environment = os.environ | {ADDRESS_VARIABLE: rig.bus_address}
            with subprocess.Popen(
                command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
            ) as run:
                if b"streaming" not in (said := run.stderr.readline() if run.stderr else b""):
                    run.kill()
                    raise click.ClickException(f"the run did not start: {said.decode().strip()}")
                streaming_s = time.time()
                time.sleep(random.uniform(*_LIFETIME_S))
                run.kill()
                killed_s = time.time()
            losses_s.append(killed_s - max(streaming_s, _last_event_unix_s(path)))
    click.echo(f"{len(losses_s)} of {kills} recordings are whole; the most lost was {max(losses_s):.2f} s")


def _last_event_unix_s(path: Path) -> float:
    with Recording(path) as recording, closing(sqlite3.connect(path)) as database:
        survey = Survey(recording.targets, recording.events())
        if (verdict := database.execute("PRAGMA integrity_check").fetchone()[0]) != "ok":
            raise click.ClickException(f"a recording is damaged: {verdict}")
    last_utc = survey.devices.utc_at(survey.duration_s)
    return last_utc.timestamp() if last_utc else 0.0


if __name__ == "__main__":
    main()
