"""What the user named (files, folders, pipes) becomes sources of records, each named once."""

import logging
import os
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from textshoal_core.errors import TextshoalError
from textshoal_core.reading.columns import Columns
from textshoal_core.reading.files import MAX_RECORD_CHARACTERS, File, format_suffix
from textshoal_core.reading.formats import DATA_SUFFIXES, file_records
from textshoal_core.reading.rows import Record, plain_text_record
from textshoal_core.reading.spellings import Records
from textshoal_core.reading.tables import table_format

log = logging.getLogger(__name__)
_DESKTOP_FILES = {"Thumbs.db", "desktop.ini"}


@dataclass(frozen=True)
class Source:
    """`name` starts the ids of records that have none; `shown` is what messages call it."""

    name: str
    shown: str
    records: Records


@contextmanager
def open_sources(
    inputs: Sequence[str], columns: Columns, encoding: str, every_field: bool = False
) -> Iterator[list[list[Source]]]:
    """The sources of each input. An input that is named twice is read once."""
    with ExitStack() as spools:
        given = dict.fromkeys(os.path.normpath(each) for each in inputs)
        files = [_locate(each, encoding, spools) for each in given]
        names = [Path(file.shown).absolute().name for file in files]
        uses = Counter(names)
        has_several_folders = sum(file.path.is_dir() for file in files) > 1
        groups = []
        for file, short_name in zip(files, names, strict=True):
            name = short_name if uses[short_name] == 1 else file.shown
            if file.path.is_dir() and not table_format(file.path):
                prefix = f"{name}/" if has_several_folders else ""
                groups.append(_folder_sources(file, name, prefix, columns, every_field))
            else:
                groups.append([Source(name, file.shown, file_records(file, columns, every_field))])
        yield groups


def _locate(given: str, encoding: str, spools: ExitStack) -> File:
    path = Path(given)
    if given != "-" and not os.path.exists(path):  # noqa: PTH110 (never raises)
        raise TextshoalError(f"{given} does not exist. Give the path of a file or a folder.")
    if given != "-" and (path.is_file() or path.is_dir()):
        return File(path, given, encoding)
    # Finding the format and checking the columns read the start again, which a pipe cannot do.
    copy = Path(spools.enter_context(tempfile.TemporaryDirectory())) / path.name
    with copy.open("wb") as spool:
        pipe = (
            sys.stdin.buffer if given == "-" else spools.enter_context(File(path, given).binary())
        )
        shutil.copyfileobj(pipe, spool)
    return File(copy, "stdin" if given == "-" else given, encoding)


def _folder_sources(
    folder: File, name: str, id_prefix: str, columns: Columns, every_field: bool
) -> list[Source]:
    """A folder holds data files or it holds documents: whichever it has more of."""
    members = _members(folder.path)
    if not members:
        raise TextshoalError(f"The folder {folder.shown} is empty. Give one that holds documents.")
    data = [member for member in members if _is_data(member)]
    texts = [member for member in members if not _is_data(member)]
    holds_data = len(data) >= len(texts)
    if left_out := texts if holds_data else data:
        log.warning(
            "%s holds mostly %s files; leaving out %d of another kind, such as %s",
            folder.shown,
            "data" if holds_data else "text",
            len(left_out),
            left_out[0],
        )
    files = {
        member.as_posix(): File(folder.path / member, f"{folder.shown}/{member}", folder.encoding)
        for member in (data if holds_data else texts)
    }
    if not holds_data:
        return [Source(name, folder.shown, partial(_text_files, files, id_prefix, columns))]
    return [
        Source(f"{name}/{member}", file.shown, file_records(file, columns, every_field))
        for member, file in files.items()
    ]


def _members(folder: Path) -> list[Path]:
    members = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return sorted(
        member
        for member in members
        if member.name not in _DESKTOP_FILES
        and not any(part.startswith((".", "~$", "_SUCCESS", "__MACOSX")) for part in member.parts)
    )


def _is_data(member: Path) -> bool:
    # Spark and Hadoop write one text a line into part-00000 and so on.
    return format_suffix(member) in DATA_SUFFIXES or member.match("part-[0-9][0-9][0-9][0-9][0-9]*")


def _text_files(
    files: dict[str, File], id_prefix: str, columns: Columns
) -> Iterator[tuple[int, Record]]:
    for number, (member, file) in enumerate(files.items(), 1):
        text = file.head(MAX_RECORD_CHARACTERS + 1)
        if len(text) > MAX_RECORD_CHARACTERS:
            raise file.too_long(1)
        doc_id = os.fsencode(id_prefix + member).decode(errors="backslashreplace")
        yield number, {"id": doc_id} | plain_text_record(text, columns)
