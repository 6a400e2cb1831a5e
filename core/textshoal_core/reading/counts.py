"""Ready word counts: lines of `docIdx wordIdx count`, with a vocabulary and labels beside them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from textshoal_core.arrays import Ints
from textshoal_core.errors import TextshoalError
from textshoal_core.reading.columns import quoted
from textshoal_core.reading.files import MAX_RECORD_CHARACTERS, File, format_suffix

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_TRIPLE = r"[ \t]*\d{1,9}[ \t]+\d{1,9}[ \t]+\d{1,9}[ \t\r]*"
# Documents without words leave gaps in the numbering, and each gap costs memory.
_MOST_EMPTY_DOCUMENTS = 1_000_000


@dataclass(frozen=True)
class Counts:
    """`matrix` is documents by words."""

    matrix: "csr_array"
    vocabulary: list[str]
    labels: list[str] | None

    def texts(self) -> Iterator[str]:
        """Each document as its words, repeated by their counts. Commas keep them from phrases."""
        words = np.array(self.vocabulary, dtype=object)
        for start, end in pairwise(self.matrix.indptr):
            counts = self.matrix.data[start:end]
            yield ", ".join(words[self.matrix.indices[start:end]].repeat(counts))


def is_counts_file(path: str | Path) -> bool:
    path = Path(path)
    if not path.is_file() or format_suffix(path) in {".csv", ".tsv"}:
        return False
    with File(path, str(path)).binary() as stream:
        lines = stream.read(512).decode("utf-8-sig", errors="replace").split("\n")
    whole_lines = [line for line in lines[:-1] or lines if line.strip()][:5]
    return bool(whole_lines) and all(re.fullmatch(_TRIPLE, line) for line in whole_lines)


def read_counts(path: str | Path, vocabulary: str | Path | None = None) -> Counts:
    # SciPy takes a while to import, and every input is checked with `is_counts_file`.
    from scipy.sparse import csr_array

    path = Path(path)
    words = _vocabulary(path, vocabulary)
    triples = _triples(File(path, str(path)))
    documents, word_numbers, counts = triples.T
    labels = _labels(path)
    _check_range(path, "word", word_numbers, len(words), "the vocabulary")
    if labels is None:
        _check_range(path, "document", documents, len(triples) + _MOST_EMPTY_DOCUMENTS, "the file")
    else:
        _check_range(path, "document", documents, len(labels), "the .label file")
    shape = (len(labels) if labels else documents.max(), len(words))
    matrix = csr_array((counts.astype(np.int64), (documents - 1, word_numbers - 1)), shape=shape)
    matrix.eliminate_zeros()
    if (matrix @ np.array([len(word) + 1 for word in words])).max() > MAX_RECORD_CHARACTERS:
        raise TextshoalError(
            f"{path} counts a document of more than {MAX_RECORD_CHARACTERS:,} characters. "
            "Check that its columns are `docIdx wordIdx count`."
        )
    return Counts(matrix, words, labels)


def _triples(file: File) -> Ints:
    try:
        with file.text() as stream:
            triples = np.loadtxt(stream, dtype=np.int32, ndmin=2, comments=None)
        if triples.shape[1] == 3 and triples.min() >= 0:
            return triples
    except ValueError:
        pass
    lines = enumerate((line.strip() for line in file.lines()), 1)
    bad = ((number, line) for number, line in lines if line and not re.fullmatch(_TRIPLE, line))
    number, line = next(bad, (1, ""))
    raise TextshoalError(
        f"{file.shown}, line {number}: {quoted(line)} is not three whole numbers, "
        "`docIdx wordIdx count`. Mend or remove that line."
    )


def _check_range(path: Path, kind: str, numbers: Ints, most: int, authority: str) -> None:
    outside = numbers[(numbers < 1) | (numbers > most)]
    if len(outside):
        raise TextshoalError(
            f"{path} names {kind} {outside[0]}, but {authority} allows 1 to {most}. "
            "Check that the files belong together and count from 1."
        )


def _vocabulary(path: Path, given: str | Path | None) -> list[str]:
    source = Path(given) if given else _beside(path, "vocabulary.txt")
    if source is None:
        raise TextshoalError(
            f"{path} holds word counts, but there is no vocabulary.txt beside it. "
            "Put one there, with word i on line i."
        )
    return _lines(source)


def _labels(path: Path) -> list[str] | None:
    stem = Path(path.name.removesuffix(".gz")).stem
    label_file, map_file = _beside(path, f"{stem}.label"), _beside(path, f"{stem}.map")
    if label_file is None:
        return None
    pairs = [line.rsplit(maxsplit=1) for line in _lines(map_file) if line] if map_file else []
    names = {pair[-1]: pair[0] for pair in pairs}
    return [names.get(label, label) for label in _lines(label_file)]


def _beside(path: Path, name: str) -> Path | None:
    candidates = (path.with_name(name), path.with_name(f"{name}.gz"))
    return next((candidate for candidate in candidates if candidate.is_file()), None)


def _lines(path: Path) -> list[str]:
    with File(path, str(path)).text() as stream:
        return [line.strip() for line in stream.read().rstrip().split("\n")]
