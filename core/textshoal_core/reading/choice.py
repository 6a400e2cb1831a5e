"""Which columns to read, from the user's flags and the model's own."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from textshoal_core.errors import TextshoalError
from textshoal_core.reading.columns import Columns
from textshoal_core.reading.documents import read_documents, read_records
from textshoal_core.reading.rows import ABSENT, find
from textshoal_core.settings import ColumnSettings

_RECORDS_TO_FIND_TEXT = 1000


def chosen_columns(settings: ColumnSettings, usual: Columns) -> Columns:
    return Columns(
        text=tuple(settings.text_column) or usual.text,
        numeric=tuple(settings.numeric_column) or usual.numeric,
        id=settings.id_column or usual.id,
        time=settings.time_column or usual.time,
        keep=tuple(settings.keep) or usual.keep,
    )


def columns_for_training(settings: ColumnSettings, inputs: Sequence[str], encoding: str) -> Columns:
    """Looks into local inputs, so that a wrong name is reported before Spark has started.

    With numeric columns and no `text`, the model is of numbers alone.
    """
    columns = chosen_columns(settings, Columns())
    # A pipe can be read only once.
    paths = [
        given
        for given in inputs
        if given != "-" and ":/" not in given and not Path(given).is_fifo()
    ]
    if paths and columns.numeric and not settings.text_column:
        numbers_alone = columns.model_copy(update={"text": ()})
        first_records = islice(read_records(paths, encoding, numbers_alone), _RECORDS_TO_FIND_TEXT)
        if all(find(record, "text") is ABSENT for record in first_records):
            columns = numbers_alone
    if columns.numeric and settings.text_column == [""]:
        columns = columns.model_copy(update={"text": ()})
    next(read_documents(paths, columns, encoding), None)
    return columns


def columns_for_model(
    settings: ColumnSettings, trained_on: Columns, *, optional: bool = False
) -> Columns:
    """Flags may rename the columns of a trained model, but not change what it takes.

    With `optional`, an input need not have the model's time column and kept fields.
    """
    if optional:
        trained_on = trained_on.model_copy(update={"time": None, "keep": ()})
    columns = chosen_columns(settings, trained_on)
    if columns.text and not trained_on.text:
        raise TextshoalError("The model was trained on numbers alone: leave out --text-column.")
    if len(columns.numeric) != len(trained_on.numeric):
        raise TextshoalError(
            f"Got {len(columns.numeric)} numeric columns, but the model was trained on "
            f"{len(trained_on.numeric)}: {', '.join(trained_on.numeric) or 'text alone'}."
        )
    return columns
