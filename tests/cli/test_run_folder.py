import csv
import io
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from edge_ppg import analyse
from edge_ppg.analysis.folder.workers import core_count
from edge_ppg.simulation.virtual.devices import VirtualPolar
from firmware_bridge.events import Target
from tests.cli.command import TIMEOUT_S, edge_ppg, on_terminal, started
from tests.firmware_bridge.streams import events_of
from tests.recordings.made_up import merged, record
from tests.waiting import wait_until


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_a_bad_file_gets_its_cause_and_stops_nothing(recording, tmp_path):
    shutil.copy(recording, tmp_path / "=cmd(),\n.csv")
    shutil.copy(recording, tmp_path / os.fsdecode(b"caf\xe9.csv"))
    (tmp_path / "empty.csv").touch()
    (tmp_path / "gone.csv").symlink_to("nowhere")
    events = merged(events_of(connected_s=[(1, 15)]), events_of(VirtualPolar, [(1, 15)], index=1))
    record(tmp_path / "two.sqlite", events, [Target("We-Be"), Target("Polar")])

    result = edge_ppg("run", tmp_path, "--rate", 100)
    formula, latin, empty, gone, good, we_be, polar = rows_of(result.stdout)
    assert (result.returncode, result.stderr) == (
        1,
        "Error: 2 of 6 files could not be read; the table says why\n",
    )
    assert (formula["file"], latin["file"]) == ("'=cmd(),\\n.csv", "caf\\udce9.csv")
    assert empty["error"] == "empty.csv is empty"
    assert "No such file" in gone["error"]
    assert float(good["heart_rate_bpm"]) == pytest.approx(75, abs=1)
    assert "timing gives 50 Hz" in good["warnings"]
    assert (we_be["band"], polar["file"], polar["warnings"]) == ("We-Be 5a1e", "two.sqlite", "")


def test_a_row_is_the_summary_that_python_gives(recording):
    row = json.loads(edge_ppg("run", recording.parent, "--format", "jsonl").stdout)
    assert row == analyse(recording).summary() | {"file": "recording.csv", "warnings": None, "error": None}


def test_the_table_can_be_written_into_the_folder_again_and_again(recording, tmp_path):
    with (tmp_path / "a.csv").open("w") as table, (tmp_path / "log.txt").open("w") as log:
        assert edge_ppg("run", tmp_path, stdout=table, stderr=log).returncode == 0
    (tmp_path / "log.txt").unlink()
    with subprocess.Popen(
        ["tee", tmp_path / "b.csv"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
    ) as tee:
        assert edge_ppg("run", tmp_path, stdout=tee.stdin).returncode == 0
    first, second = (rows_of((tmp_path / name).read_text()) for name in ("a.csv", "b.csv"))
    assert first == second
    assert [row["file"] for row in first] == ["recording.csv"]


def test_a_terminal_shows_the_main_columns_and_the_causes(recording, tmp_path):
    (tmp_path / "[red]bad.csv").write_text("hello\n")
    with on_terminal("run", tmp_path) as terminal:
        assert terminal.finish() == 1
    assert "recording.csv 0:40 75" in " ".join(terminal.text.split())
    assert "[red]bad.csv: has no rows of samples" in terminal.text


@pytest.mark.parametrize(("options", "cause"), [([], "holds no recordings"), (["--rate", 5], "from 10 to")])
def test_a_mistake_is_one_error_and_no_table(tmp_path, options, cause):
    result = edge_ppg("run", tmp_path, *options)
    assert (result.returncode, result.stdout) == (1, "")
    assert cause in result.stderr


@pytest.fixture
def slow_folder(tmp_path):
    """Two files of which each is weeks of gap, and then a quick one."""
    rows = (f"{day * 80_000 + n / 50:.2f},{n % 40}\n" for day in range(50) for n in range(400))
    (tmp_path / "a.csv").write_text("time (s),green\n" + "".join(rows))
    shutil.copy(tmp_path / "a.csv", tmp_path / "b.csv")
    return tmp_path


def workers_of(process):
    return list(map(int, Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()))


@pytest.mark.parametrize(("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)])
def test_being_stopped_stops_the_workers(slow_folder, send, number):
    with started("run", slow_folder, start_new_session=True) as process:
        wait_until(lambda: len(workers_of(process)) == min(2, core_count()))
        send(process.pid, number)
        assert (process.wait(TIMEOUT_S), process.stderr.read()) == (128 + number, "")
        with pytest.raises(ProcessLookupError):
            os.killpg(process.pid, 0)


def test_a_worker_that_is_killed_costs_one_row(slow_folder, recording):
    (slow_folder / "b.csv").unlink()
    with started("run", slow_folder) as process:
        os.kill(wait_until(lambda: workers_of(process))[0], signal.SIGKILL)
        killed, good = rows_of(process.stdout.read())
        assert process.wait(TIMEOUT_S) == 1
    assert "killed by signal 9" in killed["error"]
    assert good["duration_s"] == "40"
