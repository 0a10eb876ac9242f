import json
import re
import signal
import subprocess

import pytest

from edge_ppg.reading import Reason
from tests.cli.command import on_terminal

BRAILLE = re.compile("[\u2801-\u28ff]")


def feed(terminal, lines):
    terminal.process.stdin.writelines(lines)
    terminal.process.stdin.flush()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_stopping_the_live_view_restores_the_terminal(stop):
    with on_terminal("run", "demo") as terminal:
        terminal.wait_for("resting")
        terminal.wait_for(Reason.WARMING_UP.explanation)
        assert "simulated" in terminal.text
        assert terminal.screen.cursor.hidden
        terminal.process.send_signal(stop)
        assert terminal.finish() == 0
        assert not terminal.screen.cursor.hidden
        assert terminal.screen.cursor.attrs.fg == "default"
        assert "resting" not in terminal.text
        assert b"Traceback" not in terminal.received


def test_live_input_shows_a_trace_then_that_it_stalled_then_a_summary(pulse_lines):
    with on_terminal("run", "-", "--rate", 50) as terminal:
        feed(terminal, pulse_lines)
        terminal.wait_for(" bpm")
        assert BRAILLE.search(terminal.text)
        terminal.wait_for("no samples for")
        terminal.process.stdin.close()
        assert terminal.finish() == 0
        assert re.search(r"Heart rate +7[456] bpm median", terminal.text)
        assert not BRAILLE.search(terminal.text)


def test_a_narrow_ascii_terminal_without_colour(pulse_lines):
    plain = {"NO_COLOR": "1", "PYTHONIOENCODING": "ascii"}
    with on_terminal("run", "-", "--rate", 50, columns=30, rows=18, env=plain) as terminal:
        feed(terminal, pulse_lines)
        terminal.wait_for("Quality")
        assert "|" in terminal.text
        terminal.process.stdin.close()
        assert terminal.finish() == 0
        assert terminal.received.isascii()
        assert not re.search(rb"\x1b\[(\d+;)*[349]\d(;\d+)*m", terminal.received)


@pytest.mark.parametrize(("encoding", "shown"), [("utf-8", "é"), ("ascii", "?")])
def test_a_file_ends_in_a_summary_under_its_literal_name(recording, encoding, shown):
    path = recording.rename(recording.with_name("[red]é:smile:\x1b[2J.csv"))
    with on_terminal("run", path.name, cwd=path.parent, env={"PYTHONIOENCODING": encoding}) as terminal:
        assert terminal.finish() == 0
        title, extent, *_ = terminal.text.splitlines()
        assert title == rf"[red]{shown}:smile:\x1b[2J.csv"
        assert extent.startswith("0:40 ")
        assert re.search(r"Heart rate +7[456] bpm median", terminal.text)


@pytest.mark.parametrize(("options", "env"), [(["--format", "jsonl"], {}), ([], {"TERM": "dumb"})])
def test_a_terminal_gets_lines_on_request_or_if_it_cannot_redraw(recording, options, env):
    with on_terminal("run", recording, *options, env=env) as terminal:
        assert terminal.finish() == 0
        assert [json.loads(line)["time_s"] for line in terminal.received.splitlines()] == list(range(1, 41))


def test_progress_on_stderr_is_cleared_at_the_end(long_recording):
    with on_terminal("run", long_recording, "--rate", 50, stdout=subprocess.PIPE) as terminal:
        terminal.process.stdout.readline()
        with pytest.raises(subprocess.TimeoutExpired):
            terminal.process.wait(1)  # the full pipe makes the run long on any machine
        assert len(terminal.process.stdout.readlines()) == 3599
        assert terminal.finish() == 0
        assert re.search(rb"\d+% .* of signal", terminal.received)
        assert terminal.text == ""
