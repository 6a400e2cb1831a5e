"""Word-vector files, text or binary, read a block at a time."""

import codecs
import logging
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np

from textshoal_core.arrays import Floats
from textshoal_core.errors import TextshoalError
from textshoal_core.reading.columns import quoted
from textshoal_core.reading.files import File

Block = tuple[list[bytes], Floats]

log = logging.getLogger(__name__)
_BLOCK_BYTES = 2**21
_LONGEST_ROW = 2**18
_HEADER = re.compile(rb"\s*(\d{1,12})[ \t]+([1-9]\d{0,3})\s*")
_NUMBER = re.compile(rb"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?")
_NOT_IN_TEXT = re.compile(rb"[\x00-\x08\x0e-\x1f\x7f-\xff]")
_FASTTEXT_MODEL = b"\xba\x16\x4f\x2f"


def read_blocks(path: Path) -> Iterator[Block]:
    """Words, as the file spells them, with their vectors."""
    with File(path, str(path)).binary() as stream:
        first = stream.readline(_LONGEST_ROW).removeprefix(codecs.BOM_UTF8)
        if not first.strip() or first.startswith((_FASTTEXT_MODEL, b"PK\x03\x04")):
            raise TextshoalError(
                f"{path} does not start with word vectors. Give a word2vec, GloVe, Tencent or "
                "fastText .vec file, unzipped; a fastText .bin model cannot be read."
            )
        if not (header := _HEADER.fullmatch(first)):
            yield from _text_blocks(path, stream, first, 1, _count_numbers(first))
            return
        promised, width = int(header[1]), int(header[2])
        first = stream.readline(_LONGEST_ROW)
        if _count_numbers(first) < width and _is_binary(first, stream):
            blocks = _binary_blocks(path, stream, first, width)
        else:
            blocks = _text_blocks(path, stream, first, 2, width)
        found = 0
        for words, vectors in blocks:
            found += len(words)
            yield words, vectors
        # Taking the first lines of a large file is a common way to get a small one.
        if found and found != promised:
            log.warning("%s promises %d words but holds %d", path, promised, found)


def _count_numbers(line: bytes) -> int:
    fields = line.split()
    numbers = fields if line[:1].isspace() else fields[1:]
    return sum(bool(_NUMBER.fullmatch(field)) for field in numbers)


def _is_binary(first: bytes, stream: IO[bytes]) -> bool:
    # A float can hold a line feed, which ends the first "line" before any telling byte.
    following = stream.peek(1024)[:1024]  # type: ignore[attr-defined]
    after_word = first.partition(b" ")[2]
    return bool(_NOT_IN_TEXT.search(after_word) or re.search(rb"[\x00-\x08\x0e-\x1f]", following))


def _text_blocks(
    path: Path, stream: IO[bytes], first: bytes, first_number: int, width: int
) -> Iterator[Block]:
    lines = chain([first], iter(lambda: stream.readline(_LONGEST_ROW), b""))
    rows, size = [], 0
    for number, line in enumerate(lines, first_number):
        if line.strip():
            rows.append((number, *_split_row(line.rstrip(), width)))
            size += len(line)
        if size >= _BLOCK_BYTES:
            yield _text_block(path, rows, width)
            rows, size = [], 0
    if rows:
        yield _text_block(path, rows, width)


def _split_row(line: bytes, width: int) -> tuple[bytes, bytes]:
    """A word may be a space, or hold spaces, so the numbers are counted from the right."""
    if line.count(b" ") == width:
        word, _, numbers = line.partition(b" ")
        return word, numbers
    fields = line.split()
    if line[:1].isspace() and len(fields) == width:
        return b" ", line
    surplus = len(fields) - width
    is_phrase = 1 < surplus < len(fields) and not re.fullmatch(
        rb"-?\d+\.\d+\S*", fields[surplus - 1]
    )
    start = surplus if is_phrase else 1
    return b" ".join(fields[:start]), b" ".join(fields[start:])


def _text_block(path: Path, rows: list[tuple[int, bytes, bytes]], width: int) -> Block:
    vectors = _parse([numbers for _, _, numbers in rows], width)
    if vectors is not None:
        return [word for _, word, _ in rows], vectors
    number, word, numbers = next(row for row in rows if _parse([row[2]], width) is None)
    fields = numbers.decode(errors="replace").split()
    wrong = next((field for field in fields if _parse([field.encode()], 1) is None), None)
    if wrong and ":" in wrong:
        problem = f"{quoted(wrong)} is a sparse entry, but every dimension must be written out"
    elif wrong:
        problem = f"{quoted(wrong)} is not a finite number"
    else:
        shown = quoted(word.decode(errors="replace"))
        problem = f"{shown} has {len(fields)} numbers, not {width or 'a vector'}"
    raise TextshoalError(
        f"{path}, line {number}: {problem}. Each line must be a word and then its numbers. "
        "Mend the line, or fetch the file again."
    )


def _parse(lines: list[bytes], width: int) -> Floats | None:
    if not all(lines):
        return None
    try:
        vectors = np.loadtxt(lines, dtype=np.float32, ndmin=2, comments=None, encoding="latin-1")
    except ValueError:
        return None
    return vectors if vectors.shape == (len(lines), width) and np.isfinite(vectors).all() else None


def _binary_blocks(path: Path, stream: IO[bytes], pending: bytes, width: int) -> Iterator[Block]:
    size, found = 4 * width, 0
    while len(pending) <= _LONGEST_ROW:
        more = stream.read(_BLOCK_BYTES)
        pending += more
        words, floats, start = [], [], 0
        while 0 < (after := pending.find(b" ", start) + 1) <= len(pending) - size:
            words.append(pending[start:after].strip())
            floats.append(pending[after : after + size])
            start = after + size
        vectors = np.frombuffer(b"".join(floats), dtype="<f4").reshape(-1, width)
        if len(broken := np.flatnonzero(~np.isfinite(vectors).all(axis=1))):
            raise _damaged(path, found + broken[0] + 1, width)
        if words:
            yield words, vectors
        pending, found = pending[start:], found + len(words)
        if not more:
            break
    if pending.strip():
        raise _damaged(path, found + 1, width)


def _damaged(path: Path, number: int, width: int) -> TextshoalError:
    return TextshoalError(
        f"{path}, word {number}: the binary vector is cut off or is not {width} finite numbers. "
        "Fetch the file again."
    )
