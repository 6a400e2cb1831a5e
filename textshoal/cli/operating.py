"""Commands for whoever keeps the service running."""

import logging
from typing import Annotated

import typer

from textshoal.cli import printing
from textshoal.cli.flags import AsJson, Output
from textshoal_core.settings import (
    ConnectionSettings,
    ProduceSettings,
    SparkSettings,
    StoreSettings,
)

log = logging.getLogger(__name__)


def status(store: StoreSettings, kafka: ConnectionSettings, as_json: AsJson = False) -> None:
    """Show health, lag and rates, and say when to retrain. Exits with 1 on a problem.

    Example: textshoal status --json
    """
    from textshoal.status import store_status
    from textshoal_core.store.layout import Store

    found = store_status(Store.open(store.store), kafka)
    if as_json:
        printing.print_json(found)
    else:
        printing.print_fields(
            {name: value for name, value in found.items() if value not in ([], None)}
        )
    raise typer.Exit(0 if found["healthy"] else 1)


def rejects(
    store: StoreSettings,
    reason: Annotated[str, typer.Option(help="Only those whose reason starts so.")] = "",
    output: Output = None,
) -> None:
    """Write the rejected records with their reasons, to mend and republish.

    Example: textshoal rejects --reason missing_field --output rejects.jsonl
    """
    from textshoal.results import write_rows
    from textshoal_core.store.layout import Store
    from textshoal_streaming.rejects import rejected_rows

    write_rows(rejected_rows(Store.open(store.store), reason), output)


def republish(
    file: Annotated[str, typer.Argument(help="JSON Lines, as `textshoal rejects` writes them.")],
    settings: ProduceSettings,
) -> None:
    """Publish rejected records again, with the key and value that the file now gives them.

    Example: textshoal republish rejects.jsonl --topic tickets
    """
    from textshoal_streaming.produce import produce
    from textshoal_streaming.rejects import mended_messages

    print(f"Published {produce(mended_messages(file), settings):,} records to {settings.topic}.")


def forget(
    doc_ids: Annotated[list[str], typer.Argument(metavar="DOC_ID...")],
    store: StoreSettings,
    spark: SparkSettings,
) -> None:
    """Erase documents from every table, example and model of the store.

    Example: textshoal forget ticket-17 ticket-18
    """
    from textshoal_core.store.changes import Erase
    from textshoal_core.store.layout import Store
    from textshoal_core.store.requests import submit

    found = submit(Store.open(store.store), Erase(doc_ids=doc_ids), spark)["found"]
    if unknown := sorted(set(doc_ids) - set(found)):
        log.warning("The store held nothing of: %s", ", ".join(unknown))
    print(f"Erased {len(found):,} of {len(set(doc_ids)):,} documents.")


def jars(
    s3: Annotated[bool, typer.Option("--s3", help="Add Hadoop's S3 client.")] = False,
    spark_nlp: Annotated[bool, typer.Option("--spark-nlp", help="Add Spark NLP.")] = False,
) -> None:
    """Print the jars that spark-submit needs for --jars, downloading them once.

    Example: textshoal jars --s3
    """
    from textshoal_core.runtime.configuration import needed_jars

    print(",".join(map(str, needed_jars(s3, spark_nlp))))
