"""Bytes and lines from a file or standard input, gzipped or not."""

import codecs
import gzip
import io
import stat
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from edge_ppg.errors import InputError

STANDARD_INPUT = Path("-")
CHUNK_BYTES = 1 << 17
MAX_LINE_CHARS = 1_000_000


class Bytes:
    """A file's bytes, and how far they have been read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = "standard input" if path == STANDARD_INPUT else path.name or str(path)
        self.size = 0
        """Bytes on disk, once opened; 0 for a pipe."""
        self._file: Any = None

    @contextmanager
    def open(self) -> Iterator[io.BufferedIOBase]:
        try:
            with ExitStack() as stack:
                if self.path == STANDARD_INPUT:
                    stdin: Any = sys.stdin.buffer
                    self._file = stdin if hasattr(stdin, "peek") else io.BufferedReader(stdin)
                else:
                    self._file = stack.enter_context(self.path.open("rb"))
                    status = self.path.stat()
                    self.size = status.st_size if stat.S_ISREG(status.st_mode) else 0
                gzipped = self._file.peek(2).startswith(b"\x1f\x8b")
                yield stack.enter_context(gzip.GzipFile(fileobj=self._file)) if gzipped else self._file
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"{self.name} is a damaged or cut-off gzip file") from error
        except OSError as error:
            raise InputError(f"cannot read {self.path}: {error.strerror or error}") from error

    def fraction_read(self) -> float:
        if not self.size:
            return 0.0
        return 1.0 if self._file.closed else min(1.0, self._file.tell() / self.size)


class Text(Bytes):
    """UTF-8 text in chunks of whole lines. A live pipe's lines are passed on as they come."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._chunks = self._read_chunks()
        self._seen: list[str] = []

    @property
    def progress(self) -> Callable[[], float] | None:
        """`fraction_read`, unless the text comes from a pipe."""
        return self.fraction_read if self.size else None

    def preview(self) -> Iterator[str]:
        """The lines from the start. They are kept for `chunks`, so take only a few."""
        for chunk in self._seen:
            yield from chunk.split("\n")
        for chunk in self._chunks:
            self._seen.append(chunk)
            yield from chunk.split("\n")

    def chunks(self, skip_lines: int = 0) -> Iterator[str]:
        """The rest of the text, once. Each chunk lacks its last line end."""
        for chunk in chain(self._seen, self._chunks):
            parts = chunk.split("\n", skip_lines)
            if len(parts) > skip_lines:
                yield parts[-1]
            skip_lines = max(0, skip_lines - len(parts))

    def _read_chunks(self) -> Iterator[str]:
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8-sig")("replace"), True)
        unfinished = ""
        with self.open() as stream:
            while data := stream.read1(CHUNK_BYTES):
                lines, line_end, unfinished = (unfinished + decoder.decode(data)).rpartition("\n")
                if line_end:
                    yield lines
                if len(unfinished) > MAX_LINE_CHARS:
                    raise InputError(
                        f"{self.name} has a line of over {MAX_LINE_CHARS:,} characters; "
                        "save it as text with one sample per row"
                    )
        if unfinished:
            yield unfinished
