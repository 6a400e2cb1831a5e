"""Commands that fit or apply a model."""

import shlex
from typing import TYPE_CHECKING, Annotated

import typer

from textshoal.cli import printing
from textshoal.cli.flags import AsJson, Inputs, Output
from textshoal_core.setting_values import flag
from textshoal_core.settings import (
    ActivationSettings,
    ColumnSettings,
    FeatureSettings,
    FileSettings,
    RetrainSettings,
    SparkSettings,
    StoreSettings,
    TrainSettings,
    TuneSettings,
)

if TYPE_CHECKING:
    from textshoal_batch.assign import Assigner


def train(
    inputs: Inputs,
    store: StoreSettings,
    columns: ColumnSettings,
    files: FileSettings,
    fitting: TrainSettings,
    features: FeatureSettings,
    activation: ActivationSettings,
    spark: SparkSettings,
    as_json: AsJson = False,
) -> None:
    """Fit a model to a corpus, and activate it.

    Example: textshoal train tickets.csv --text-column subject --text-column body
    """
    from textshoal_core.reading.choice import columns_for_training

    chosen = columns_for_training(columns, inputs, files.encoding)

    from textshoal_batch.train import Training
    from textshoal_core.recipe import Recipe
    from textshoal_core.store.layout import Store

    recipe, target = Recipe(chosen, features), Store.open_or_create(store.store)
    training = Training(target, recipe, fitting, spark, activation.reassign)
    printing.print_trained(target, training.on_inputs(inputs, files.encoding), as_json)


def retrain(
    store: StoreSettings,
    window: RetrainSettings,
    activation: ActivationSettings,
    fitting: TrainSettings,
    features: FeatureSettings,
    spark: SparkSettings,
    as_json: AsJson = False,
) -> None:
    """Refit on what was streamed, keeping the clusters' ids. Features stay unless you set them.

    Example: textshoal retrain --window 30d --reassign
    """
    from textshoal_batch.retrain import retrain as refit
    from textshoal_core.store.layout import Store

    target = Store.open(store.store)
    trained = refit(target, features, fitting, window, spark, activation.reassign)
    printing.print_trained(target, trained, as_json)


def activate(
    version: Annotated[int, typer.Argument(help="As `textshoal models` lists it.")],
    store: StoreSettings,
    activation: ActivationSettings,
    spark: SparkSettings,
    as_json: AsJson = False,
) -> None:
    """Switch to another version of the model, or roll back. Ids keep their meaning.

    Example: textshoal activate 1
    """
    from textshoal_batch.retrain import activate_version
    from textshoal_core.store.layout import Store

    answer = activate_version(Store.open(store.store), version, spark, activation.reassign)
    if as_json:
        printing.print_json(answer)
    else:
        print(f"Version {version} is active.")
        printing.print_summary(answer["summary"])


def tune(
    inputs: Inputs,
    store: StoreSettings,
    columns: ColumnSettings,
    files: FileSettings,
    features: FeatureSettings,
    tuning: TuneSettings,
    spark: SparkSettings,
    as_json: AsJson = False,
) -> None:
    """Cross-validate the number of LDA topics, and sweep k. Resumes if interrupted.

    Example: textshoal tune news.jsonl --features lda --topics 15-25 --folds 10 --k 2-20:2
    """
    from textshoal_core.reading.choice import columns_for_training

    chosen = columns_for_training(columns, inputs, files.encoding)

    from textshoal.curves import check_picture_path, draw_curves
    from textshoal_batch.tune import Tuning
    from textshoal_core.recipe import Recipe
    from textshoal_core.store.layout import Store

    check_picture_path(tuning.plot)
    job = Tuning(Store.open_or_create(store.store), Recipe(chosen, features), tuning, spark)
    sweep = job.on_inputs(inputs, files.encoding)
    draw_curves(sweep, tuning.plot)
    given = {
        name: value
        for group in (store, columns, files, features, tuning)
        for name, value in group.model_dump(exclude_unset=True, exclude={"folds", "plot"}).items()
    }
    words = [
        word for name, value in (given | sweep.choice).items() for word in _as_flags(name, value)
    ]
    printing.print_sweep(
        sweep, shlex.join(["textshoal", "train", *inputs, *words]), tuning.plot, as_json
    )


def _as_flags(name: str, value: object) -> list[str]:
    if isinstance(value, bool):
        return [flag(name if value else f"no_{name}")]
    values = value if isinstance(value, list) else [value]
    return [word for each in values for word in (flag(name), str(each))]


def assign(
    inputs: Inputs,
    store: StoreSettings,
    columns: ColumnSettings,
    files: FileSettings,
    spark: SparkSettings,
    output: Output = None,
    with_vector: Annotated[bool, typer.Option("--with-vector", help="Add the features.")] = False,
) -> None:
    """Assign documents to the present clusters, without learning.

    Example: textshoal assign new.csv --output assigned.csv
    """
    from textshoal.results import assigned_rows, write_rows
    from textshoal_core.reading.choice import columns_for_model

    assigner = _assigner(store)
    chosen = columns_for_model(columns, assigner.card.columns, optional=True)
    batches = assigner.on_inputs(inputs, chosen, spark, files.encoding)
    write_rows(assigned_rows(batches, assigner.state.labels, chosen.keep, with_vector), output)


def evaluate(
    inputs: Inputs,
    store: StoreSettings,
    columns: ColumnSettings,
    files: FileSettings,
    spark: SparkSettings,
    label_column: Annotated[str, typer.Option(help="Column of true labels.")] = "label",
    as_json: AsJson = False,
) -> None:
    """Score the clusters against labels: NMI, ARI and matched accuracy.

    Example: textshoal evaluate labelled.csv --label-column category
    """
    from textshoal_batch.evaluate import evaluate as score
    from textshoal_core.reading.choice import columns_for_model

    assigner = _assigner(store)
    chosen = columns_for_model(columns, assigner.card.columns, optional=True)
    labelled = chosen.model_copy(update={"label": label_column})
    scores = score(assigner.on_inputs(inputs, labelled, spark, files.encoding))
    if as_json:
        printing.print_json(scores)
    else:
        printing.print_table([scores])


def _assigner(store: StoreSettings) -> "Assigner":
    from textshoal_batch.assign import Assigner
    from textshoal_core.store.layout import Store

    return Assigner.latest(Store.open(store.store))
