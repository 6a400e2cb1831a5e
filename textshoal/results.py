"""The rows that `assign` and `export` give, and the files that they go to."""

import csv
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO

import orjson
import pyarrow as pa
from pyarrow import compute, parquet

from textshoal_core.errors import TextshoalError
from textshoal_core.location import is_remote
from textshoal_core.store.columns import BATCH, RECORD, VERDICTS, kept_columns
from textshoal_core.store.layout import Store
from textshoal_core.store.tables import cluster_rows, required_table

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_FORMATS = (".jsonl", ".ndjson", ".json", ".parquet", *_SEPARATORS)
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def assigned_rows(
    batches: Iterable[pa.RecordBatch],
    labels: Mapping[int, str],
    keep: Sequence[str],
    with_vector: bool,
) -> Iterator[pa.RecordBatch]:
    kept_names = kept_columns(keep)
    for batch in batches:
        kept = {name: compute.list_element(batch["_kept"], i) for i, name in enumerate(kept_names)}
        vector = {"features": batch["features"]} if with_vector else {}
        yield _labelled(batch["_doc_id"], batch, labels, kept | vector)


def exported_rows(store: Store) -> Iterator[pa.RecordBatch]:
    labels = {row["cluster_id"]: row["label"] for row in cluster_rows(store)}
    documents = required_table(store, "documents").to_pyarrow_dataset()
    shown_first = {"doc_id", *VERDICTS.names, *RECORD.names, BATCH.name}
    for batch in documents.to_batches():
        rest = {name: batch[name] for name in batch.schema.names if name not in shown_first}
        yield _labelled(batch["doc_id"], batch, labels, rest)


def _labelled(
    ids: pa.Array, batch: pa.RecordBatch, labels: Mapping[int, str], rest: Mapping[str, pa.Array]
) -> pa.RecordBatch:
    label = pa.array([labels.get(each) for each in batch["cluster_id"].to_pylist()], pa.string())
    verdicts = {name: batch[name] for name in VERDICTS.names}
    # `label` is the cluster's, so a kept field of that name steps aside.
    rest = {"kept_label" if name == "label" else name: column for name, column in rest.items()}
    return pa.record_batch({"doc_id": ids, **verdicts, "label": label, **rest})


def write_rows(batches: Iterable[pa.RecordBatch], output: str | None) -> None:
    """To standard output as JSON Lines, or to a file that appears only once it is whole."""
    if output in (None, "-"):
        _write_json_lines(batches, sys.stdout.buffer)
        return
    path = Path(output or "")
    suffix = path.suffix.lower()
    if suffix not in _FORMATS or is_remote(output or ""):
        raise TextshoalError(
            f"--output is {output}; expected a file ending in {', '.join(_FORMATS)}."
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.part")
    try:
        if suffix in _SEPARATORS:
            _write_delimited(batches, draft, _SEPARATORS[suffix])
        elif suffix == ".parquet":
            _write_parquet(batches, draft)
        else:
            with draft.open("wb") as file:
                _write_json_lines(batches, file)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _write_json_lines(batches: Iterable[pa.RecordBatch], file: IO[bytes]) -> None:
    for batch in batches:
        file.writelines(orjson.dumps(row) + b"\n" for row in batch.to_pylist())
    file.flush()


def _write_delimited(batches: Iterable[pa.RecordBatch], path: Path, separator: str) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        for index, batch in enumerate(batches):
            if index == 0:
                writer.writerow(batch.schema.names)
            writer.writerows(map(_inert, row.values()) for row in batch.to_pylist())


def _inert(value: object) -> object:
    """A spreadsheet runs text that starts like a formula, unless a quote comes first."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def _write_parquet(batches: Iterable[pa.RecordBatch], path: Path) -> None:
    batches = iter(batches)
    first = next(
        batches, pa.record_batch([[]] * 5, pa.schema([("doc_id", pa.string()), *VERDICTS]))
    )
    with parquet.ParquetWriter(path, first.schema) as writer:
        writer.write(first)
        for batch in batches:
            writer.write(batch)
