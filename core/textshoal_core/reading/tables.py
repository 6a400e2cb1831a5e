"""Parquet files and Delta tables."""

import math
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa

from textshoal_core.errors import TextshoalError
from textshoal_core.reading.columns import Columns
from textshoal_core.reading.rows import ABSENT, Record, field_names, find, missing_column

_BATCH_ROWS = 1024
_IN_ORDER = {
    "datafusion.execution.target_partitions": "1",
    "datafusion.execution.batch_size": str(_BATCH_ROWS),
}
_ALREADY_JSON = (pa.types.is_string, pa.types.is_large_string, pa.types.is_integer)


def table_format(path: str | Path) -> Literal["parquet", "delta"] | None:
    path = Path(path)
    if (path / "_delta_log").is_dir():
        return "delta"
    first = next(_data_files(path), None) if path.is_dir() else path
    return "parquet" if first and _is_parquet(first) else None


def needed_fields(columns: Columns, names: Sequence[str], source: str = "The table") -> list[str]:
    """The top-level columns, out of `names`, that hold the wanted fields."""
    needed = []
    for wanted in (*columns.named, columns.id or "id"):
        folded = wanted.lower()
        holders = [name for name in names if f"{folded}.".startswith(f"{name.lower()}.")]
        if not holders and wanted in columns.named:
            raise missing_column(source, wanted, columns, names)
        needed += holders
    return list(dict.fromkeys(needed))


def check_nested_fields(schema: pa.Schema, columns: Columns, source: str) -> None:
    """A map's keys are not in the schema, so a table with one is taken on trust."""
    outline = _outline(schema)
    absent = [name for name in columns.named if find(outline, name) is ABSENT]
    if absent and not any("map<" in str(kind) for kind in schema.types):
        raise missing_column(source, absent[0], columns, field_names(outline))


def _outline(fields: Iterable[pa.Field]) -> Record:
    return {f.name: _outline(f.type) if pa.types.is_struct(f.type) else None for f in fields}


def table_records(path: Path, shown: str, columns: Columns | None) -> Iterator[Record]:
    """With `columns`, only the fields that they need."""
    # These take a while to import, and most inputs are not tables.
    import pyarrow.dataset
    from deltalake import DeltaTable
    from deltalake.exceptions import DeltaError

    try:
        if table_format(path) == "delta":
            table = DeltaTable(path)
            names = [field.name for field in table.schema().fields]
            fields = needed_fields(columns, names, shown) if columns else names
            batches = pa.RecordBatchReader.from_stream(table.scan(fields, session_config=_IN_ORDER))
        else:
            dataset = pyarrow.dataset.dataset(path, format="parquet", partitioning="hive")
            names = dataset.schema.names
            fields = needed_fields(columns, names, shown) if columns else names
            batches = dataset.to_batches(
                fields, batch_size=_BATCH_ROWS, batch_readahead=1, fragment_readahead=1
            )
        for batch in batches:
            yield from arrow_records(batch)
    except (pa.ArrowException, DeltaError, OSError) as error:
        raise TextshoalError(
            f"Cannot read the table {shown}: {error}. Check that it is whole, or export it again."
        ) from None


def arrow_records(batch: pa.RecordBatch) -> Iterator[Record]:
    names = batch.schema.names
    for start in range(0, len(batch), _BATCH_ROWS):
        fields = [_json_values(column) for column in batch.slice(start, _BATCH_ROWS).columns]
        for values in zip(*fields, strict=True):
            yield dict(zip(names, values, strict=True))


def json_ready(value: Any) -> Any:
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if isinstance(value, dict):
        return {str(key): json_ready(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [json_ready(each) for each in value]
    if isinstance(value, datetime):
        return (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)).isoformat()
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    # A decimal stays a string, which loses none of its digits.
    return format(value, "f") if isinstance(value, Decimal) else str(value)


def _json_values(column: pa.Array) -> list[Any]:
    if any(is_kind(column.type) for is_kind in _ALREADY_JSON):
        return column.to_pylist()
    try:
        return [json_ready(value) for value in column.to_pylist(maps_as_pydicts="lossy")]
    except (OverflowError, ValueError):
        # Python's dates end with the year 9999. As text, the row that is at fault gets named.
        return column.cast(pa.string()).to_pylist()


def _data_files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if not path.name.startswith((".", "_")):
            yield from _data_files(path) if path.is_dir() else [path]


def _is_parquet(path: Path) -> bool:
    # Reading from a pipe would use up its first bytes.
    if not path.is_file():
        return False
    try:
        with path.open("rb") as stream:
            return path.suffix.lower() == ".parquet" or stream.read(5) == b"PAR1\x15"
    except OSError:
        return False
