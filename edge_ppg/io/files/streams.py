"""Bytes and lines from a file, a member of a zip archive or standard input, gzipped or not."""

import codecs
import gzip
import io
import re
import stat
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, cast

from edge_ppg.errors import EdgePpgError, InputError, MissingExtraError

STANDARD_INPUT = Path("-")
CHUNK_BYTES = 1 << 17
MAX_LINE_CHARS = 1_000_000
MAX_BLANK_CHARS = 10_000_000
MAX_WHOLE_BYTES = 256_000_000
BLANKS = " \t\n,;|"

Place = Path | zipfile.Path


def folder_of(path: Place) -> Place:
    return cast(Place, path.parent)


def files_in(folder: Place, pattern: re.Pattern[str] | None = None) -> list[Place]:
    """Those that are not hidden, by name. A folder that cannot be listed has none."""
    with suppress(OSError, ValueError):
        named = [child for child in folder.iterdir() if not pattern or pattern.search(child.name)]
        return sorted((f for f in named if f.is_file() and f.name[0] != "."), key=lambda file: file.name)
    return []


def refuse_if_too_large(name: str, size_bytes: int) -> None:
    """For what cannot be streamed."""
    if size_bytes > MAX_WHOLE_BYTES:
        raise InputError(
            f"{name} unpacks to over {MAX_WHOLE_BYTES // 10**6} MB, the limit for a format that is read "
            "whole; split it, or save it as Parquet or CSV"
        )


@contextmanager
def library_errors(name: str, format_name: str) -> Iterator[None]:
    """Around another library's reader, which may answer a damaged file with any exception."""
    try:
        yield
    except ImportError as error:
        raise MissingExtraError(f"reading {name}", "formats") from error
    except EdgePpgError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:100]
        raise InputError(f"{name} is not a readable {format_name} file: {cause}") from error


class Bytes:
    """A file's bytes, and how far they have been read."""

    def __init__(self, path: Place) -> None:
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
                elif isinstance(self.path, zipfile.Path):
                    with library_errors(str(self.path), "zipped"):
                        self.size = self.path.root.getinfo(self.path.at).file_size
                        self._file = stack.enter_context(self.path.open("rb"))
                else:
                    self._file = stack.enter_context(self.path.open("rb"))
                    status = self.path.stat()
                    self.size = status.st_size if stat.S_ISREG(status.st_mode) else 0
                gzipped = self._file.peek(2).startswith(b"\x1f\x8b")
                yield stack.enter_context(gzip.GzipFile(fileobj=self._file)) if gzipped else self._file
        except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile) as error:
            packing = "zip" if isinstance(self.path, zipfile.Path) else "gzip"
            raise InputError(f"{self.name} is a damaged or cut-off {packing} file") from error
        except OSError as error:
            raise InputError(f"cannot read {self.path}: {error.strerror or error}") from error

    def exists(self) -> bool:
        with suppress(OSError):
            return self.path.is_file()
        return False

    def read_whole(self) -> bytes:
        chunks: list[bytes] = []
        with self.open() as stream:
            refuse_if_too_large(self.name, self.size)
            while chunk := stream.read(CHUNK_BYTES):
                refuse_if_too_large(self.name, len(chunks) * CHUNK_BYTES)
                chunks.append(chunk)
        return b"".join(chunks)

    def fraction_read(self) -> float:
        if not self.size:
            return 0.0
        return 1.0 if self._file.closed else min(1.0, self._file.tell() / self.size)


class Text(Bytes):
    """UTF-8 text in chunks of whole lines. A live pipe's lines are passed on as they come."""

    kind = ""
    """What it was made from, if that is not text."""

    def __init__(self, path: Place) -> None:
        super().__init__(path)
        self._blank_chars = 0
        self._chunks = self._read_chunks()
        self._seen: list[str] = []

    @property
    def progress(self) -> Callable[[], float] | None:
        """`fraction_read`, unless the text comes from a pipe."""
        return self.fraction_read if self.size else None

    def preview(self) -> Iterator[str]:
        """The lines from the start. They are kept for `chunks`, so take only a few."""
        for chunk in self._kept_chunks():
            yield from chunk.split("\n")

    def head(self, lines: int, skip_lines: int = 0) -> str:
        return "\n".join(islice(self.preview(), skip_lines, skip_lines + lines))

    def _kept_chunks(self) -> Iterator[str]:
        given = 0
        while True:
            if given == len(self._seen):
                if (chunk := next(self._chunks, None)) is None:
                    return
                self._seen.append(chunk)
            yield self._seen[given]
            given += 1

    def chunks(self, skip_lines: int = 0, *, keep: bool = False) -> Iterator[str]:
        """The rest of the text: once, unless it is kept. Each chunk lacks its last line end."""
        for chunk in self._kept_chunks() if keep else chain(self._seen, self._chunks):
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
                    yield self._within_limits(lines)
                if len(unfinished) > MAX_LINE_CHARS:
                    raise InputError(
                        f"{self.name} has a line of over {MAX_LINE_CHARS:,} characters; "
                        "save it as text with one sample per row"
                    )
        if unfinished:
            yield unfinished

    def _within_limits(self, chunk: str) -> str:
        """A small gzip can hold gigabytes of nothing."""
        if len(chunk) > 1000 and not chunk.strip(BLANKS):
            self._blank_chars += len(chunk)
            if self._blank_chars > MAX_BLANK_CHARS:
                raise InputError(
                    f"{self.name} has over {MAX_BLANK_CHARS:,} characters of blank lines; remove them"
                )
        return chunk
