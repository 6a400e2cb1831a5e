"""Records from JSON Lines, from a JSON array, and from objects that span several lines."""

import json
import re
from collections.abc import Iterator
from typing import IO

from textshoal_core.errors import TextshoalError
from textshoal_core.reading.columns import BadValue
from textshoal_core.reading.files import MAX_RECORD_CHARACTERS, File
from textshoal_core.reading.json_values import load_record, too_deep
from textshoal_core.reading.rows import Record

_CHUNK = 2**18
_BETWEEN_VALUES = re.compile(r"[\s,]*")
# It only finds where a value ends, so it need not convert numbers.
_SCANNER = json.JSONDecoder(parse_int=len, parse_float=len)


def json_records(file: File) -> Iterator[tuple[int, Record]]:
    """Each record with the line that it starts on."""
    first_line = file.head().lstrip().partition("\n")[0].rstrip()
    is_line_a_record = first_line.startswith("{") and first_line.endswith("}")
    for line, text in enumerate(file.lines(), 1) if is_line_a_record else _values(file):
        if text.isspace():
            continue
        try:
            yield line, load_record(text.encode(errors="replace"))
        except BadValue as error:
            raise _bad_json(file, line, error) from None


def _values(file: File) -> Iterator[tuple[int, str]]:
    with file.text() as stream:
        window = _Window(stream, file)
        in_array = False
        while character := window.next_character():
            if character == ("]" if in_array else "["):
                in_array = not in_array
                window.take(1)
            else:
                yield window.line, window.take_value()
        if in_array:
            raise _bad_json(file, window.line, "the array is cut off before its closing bracket.")


class _Window:
    """The part of a stream that is being read, so that an array of any size takes little memory."""

    def __init__(self, stream: IO[str], file: File) -> None:
        self.line = 1
        self._stream, self._file = stream, file
        self._text, self._at = "", 0

    def next_character(self) -> str:
        while True:
            if gap := _BETWEEN_VALUES.match(self._text, self._at):
                self.take(len(gap[0]))
            if self._at < len(self._text) or not self._extend():
                return self._text[self._at : self._at + 1]

    def take(self, count: int) -> str:
        taken = self._text[self._at : self._at + count]
        self._at += count
        self.line += taken.count("\n")
        return taken

    def take_value(self) -> str:
        while True:
            try:
                return self.take(_SCANNER.raw_decode(self._text, self._at)[1] - self._at)
            except RecursionError:
                raise _bad_json(self._file, self.line, too_deep()) from None
            except json.JSONDecodeError as error:
                # An error on an earlier line than the last cannot come from the window's edge.
                if self._text.find("\n", error.pos) >= 0 or not self._extend():
                    line = self.line + self._text.count("\n", self._at, error.pos)
                    problem = f"{error.msg.removesuffix(' at')} in the JSON."
                    raise _bad_json(self._file, line, problem) from None

    def _extend(self) -> bool:
        unread = len(self._text) - self._at
        if unread > MAX_RECORD_CHARACTERS:
            raise self._file.too_long(self.line)
        more = self._stream.read(max(_CHUNK, unread))
        if more:
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)


def _bad_json(file: File, line: int, problem: object) -> TextshoalError:
    return TextshoalError(f"{file.shown}, line {line}: {problem} Mend or remove that record.")
