"""Reading the store's tables without a JVM."""

import os
from typing import Any

from deltalake import DeltaTable
from deltalake.exceptions import TableNotFoundError
from pyarrow import parquet

from textshoal_core.store.columns import CLUSTERS
from textshoal_core.store.layout import Store


def open_table(store: Store, name: str, version: int | None = None) -> DeltaTable | None:
    plain_http = os.environ.get("AWS_ENDPOINT_URL", "").startswith("http:")
    options = {"allow_http": "true"} if plain_http else None
    try:
        return DeltaTable(store.table(name).text, version, storage_options=options)
    except TableNotFoundError:
        return None


def marker(store: Store, name: str) -> int:
    """The number of the last batch that reached this table, or -1."""
    table = open_table(store, name)
    number = table.transaction_version(store.id) if table else None
    return -1 if number is None else number


def required_table(store: Store, name: str) -> DeltaTable:
    if (table := open_table(store, name)) is None:
        raise store.no_model()
    return table


def cluster_rows(store: Store) -> list[dict[str, Any]]:
    """Largest first, without the centres."""
    names = [name for name in CLUSTERS.names if name != "centre"]
    system, folder = store.table("clusters").arrow
    # File by file, because Arrow's datasets take a second to import.
    files = (uri.rpartition("/")[2] for uri in required_table(store, "clusters").file_uris())
    parts = (parquet.ParquetFile(f"{folder}/{file}", filesystem=system) for file in files)
    rows = [row for part in parts for row in part.read(names).to_pylist()]
    return sorted(rows, key=lambda row: (-row["size"], row["cluster_id"]))
