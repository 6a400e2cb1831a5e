"""A local file's bytes and lines, gzipped or not, with failures as messages."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

from textshoal_core.errors import TextshoalError

MAX_RECORD_CHARACTERS = 2**24


@dataclass(frozen=True)
class File:
    """`shown` is what messages call it."""

    path: Path
    shown: str
    encoding: str = "utf-8"

    @property
    def suffix(self) -> str:
        return format_suffix(self.path)

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        try:
            with self.path.open("rb") as stream:
                if stream.peek(2).startswith(b"\x1f\x8b"):
                    yield cast(IO[bytes], io.BufferedReader(gzip.GzipFile(fileobj=stream), 2**16))
                else:
                    yield stream
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise TextshoalError(
                f"{self.shown} is a damaged or cut-off gzip file ({error}). Copy it again."
            ) from None
        except OSError as error:
            raise TextshoalError(
                f"Cannot read {self.shown}: {error.strerror or error}. Check the path."
            ) from None

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        """Without a byte-order mark, and with every kind of line ending as a line feed."""
        try:
            with self.binary() as stream, io.TextIOWrapper(stream, self._codec()) as text:
                yield text
        except UnicodeError:
            raise self._not_text() from None

    def head(self, characters: int = 2**16) -> str:
        with self.text() as stream:
            start = stream.read(characters)
        # UTF-16 without its mark is valid UTF-8, with a NUL beside every letter.
        if start.count("\0") * 4 > len(start):
            raise self._not_text()
        return start

    def lines(self) -> Iterator[str]:
        with self.text() as stream:
            number = 0
            while line := stream.readline(MAX_RECORD_CHARACTERS + 1):
                number += 1
                if len(line) > MAX_RECORD_CHARACTERS:
                    raise self.too_long(number)
                yield line

    def too_long(self, line: int) -> TextshoalError:
        return TextshoalError(
            f"{self.shown}, line {line}: the record is longer than the limit of "
            f"{MAX_RECORD_CHARACTERS:,} characters. Split it or leave it out."
        )

    def _not_text(self) -> TextshoalError:
        return TextshoalError(
            f"{self.shown} is not {self.encoding} text. Save it as UTF-8, or name its encoding "
            "with --encoding (such as cp1252, utf-16 or gb18030)."
        )

    def _codec(self) -> str:
        try:
            "".encode(self.encoding)
        except LookupError:
            raise TextshoalError(
                f"--encoding {self.encoding!r} is not known. Try utf-8, cp1252, utf-16 or gb18030."
            ) from None
        return "utf-8-sig" if codecs.lookup(self.encoding).name == "utf-8" else self.encoding


def format_suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix
