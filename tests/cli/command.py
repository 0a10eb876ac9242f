"""Runs the real `edge-ppg` command, through pipes or on a pseudo-terminal."""

import fcntl
import json
import os
import pty
import select
import struct
import subprocess
import sys
import termios
from contextlib import contextmanager, suppress

import pyte

COMMAND = (sys.executable, "-m", "edge_ppg")
TIMEOUT_S = 120  # only so that a hang ends
# What a user's shell passes on, without the variables by which a test runner changes buffering or colour.
ENVIRONMENT = {"PATH": os.environ["PATH"], "TERM": "xterm-256color", "LC_ALL": "C.UTF-8"}


def edge_ppg(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": ENVIRONMENT} | options
    return subprocess.run([*COMMAND, *map(str, arguments)], text=True, timeout=TIMEOUT_S, **options)


def readings_of(result):
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


@contextmanager
def started(*arguments, **options):
    """The running command, with a pipe for each stream unless told otherwise."""
    options = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | {"env": ENVIRONMENT} | options
    with subprocess.Popen([*COMMAND, *map(str, arguments)], text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


class Terminal:
    """The other end of a pseudo-terminal, with an emulator that keeps what a person would see."""

    def __init__(self, process, descriptor, columns, rows):
        self.process = process
        self.received = b""
        self.screen = pyte.Screen(columns, rows)
        self._descriptor = descriptor
        self._emulator = pyte.ByteStream(self.screen)

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display).strip()

    def wait_for(self, text):
        while text not in self.text:
            assert self._receive(), f"ended without showing {text!r}:\n{self.text}"

    def finish(self):
        while self._receive():
            pass
        return self.process.wait(TIMEOUT_S)

    def _receive(self):
        assert select.select([self._descriptor], [], [], TIMEOUT_S)[0], f"stuck at:\n{self.text}"
        data = b""
        with suppress(OSError):  # how Linux reports that the other end has closed
            data = os.read(self._descriptor, 65536)
        self.received += data
        self._emulator.feed(data)
        return data


@contextmanager
def on_terminal(*arguments, columns=80, rows=24, env=None, **options):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
    options = {"stdout": theirs, "stderr": theirs, "env": ENVIRONMENT | (env or {})} | options
    with started(*arguments, **options) as process, os.fdopen(ours, "rb"):
        os.close(theirs)
        yield Terminal(process, ours, columns, rows)
