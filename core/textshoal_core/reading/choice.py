"""Which columns to read, from the user's flags and the model's own."""

from textshoal_core.errors import TextshoalError
from textshoal_core.reading.columns import Columns
from textshoal_core.settings import ColumnSettings


def chosen_columns(settings: ColumnSettings, usual: Columns) -> Columns:
    return Columns(
        text=tuple(settings.text_column) or usual.text,
        numeric=tuple(settings.numeric_column) or usual.numeric,
        id=settings.id_column or usual.id,
        time=settings.time_column or usual.time,
        keep=tuple(settings.keep) or usual.keep,
    )


def columns_for_model(settings: ColumnSettings, trained_on: Columns) -> Columns:
    """Flags may rename the columns of a trained model, but not change what it takes."""
    columns = chosen_columns(settings, trained_on)
    if columns.text and not trained_on.text:
        raise TextshoalError("The model was trained on numbers alone: leave out --text-column.")
    if len(columns.numeric) != len(trained_on.numeric):
        raise TextshoalError(
            f"Got {len(columns.numeric)} numeric columns, but the model was trained on "
            f"{len(trained_on.numeric)}: {', '.join(trained_on.numeric) or 'text alone'}."
        )
    return columns
