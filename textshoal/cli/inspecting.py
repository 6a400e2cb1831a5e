"""Commands that look at a store, or edit its clusters."""

import json
from typing import Annotated, Any

import typer

from textshoal.cli import printing
from textshoal.cli.flags import AsJson, Output
from textshoal_core.errors import TextshoalError
from textshoal_core.settings import SparkSettings, StoreSettings


def clusters(
    store: StoreSettings,
    cluster_id: Annotated[int | None, typer.Argument(metavar="[ID]", help="Show one.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the clusters, largest first, or show one.

    Example: textshoal clusters 3
    """
    from textshoal_core.store.layout import Store
    from textshoal_core.store.tables import cluster_rows

    rows = cluster_rows(Store.open(store.store))
    if cluster_id is None:
        printing.print_json(rows) if as_json else printing.print_clusters(rows)
        return
    found = [row for row in rows if row["cluster_id"] == cluster_id]
    if not found:
        raise TextshoalError(
            f"There is no cluster {cluster_id}. Run `textshoal clusters` for a list."
        )
    printing.print_json(found[0]) if as_json else printing.print_fields(found[0])


def models(store: StoreSettings, as_json: AsJson = False) -> None:
    """List the versions of the model.

    Example: textshoal models --json
    """
    from textshoal_core.store.layout import Store
    from textshoal_core.store.tables import required_table

    target = Store.open(store.store)
    rows = (
        required_table(target, "models")
        .to_pyarrow_dataset()
        .to_table()
        .sort_by("model_version")
        .to_pylist()
    )
    if not as_json:
        printing.print_table(rows, leaving_out=("settings", "metrics"))
        return
    for row in rows:
        row |= {name: json.loads(row[name]) for name in ("settings", "metrics")}
        row["path"] = target.model(row["model_version"]).text
    printing.print_json(rows)


def export(store: StoreSettings, output: Output = None) -> None:
    """Write each document's present cluster, after edits, merges and reassignments.

    Example: textshoal export --output documents.csv
    """
    from textshoal.results import exported_rows, write_rows
    from textshoal_core.store.layout import Store

    write_rows(exported_rows(Store.open(store.store)), output)


def rename(
    cluster_id: Annotated[int, typer.Argument(metavar="ID")],
    name: str,
    store: StoreSettings,
    spark: SparkSettings,
) -> None:
    """Give a cluster your own name, which survives learning and retraining.

    Example: textshoal rename 3 "Refund requests"
    """
    _submit(store, spark, kind="rename", cluster_id=cluster_id, name=name)
    print(f"Cluster {cluster_id} is renamed.")


def merge(
    cluster_ids: Annotated[list[int], typer.Argument(metavar="ID ID...")],
    store: StoreSettings,
    spark: SparkSettings,
) -> None:
    """Merge clusters into the oldest of them.

    Example: textshoal merge 3 8
    """
    answer = _submit(store, spark, kind="merge", cluster_ids=cluster_ids)
    print(f"Merged into cluster {answer['survivor']}.")


def snapshot(store: StoreSettings, spark: SparkSettings, as_json: AsJson = False) -> None:
    """Save what the stream has learned as a new version, a PipelineModel.

    Example: textshoal snapshot
    """
    answer = _submit(store, spark, kind="snapshot")
    if as_json:
        printing.print_json(answer)
    else:
        print(f"Saved version {answer['version']} at {answer['path']}.")


def _submit(store: StoreSettings, spark: SparkSettings, **change: Any) -> dict[str, Any]:
    from textshoal_core.store.changes import CHANGE
    from textshoal_core.store.layout import Store
    from textshoal_core.store.requests import submit

    return submit(Store.open(store.store), CHANGE.validate_python(change), spark)
