"""Results for people and for programs, on standard output."""

import json
import shutil
import sys
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from textshoal_batch.sweep import Sweep
    from textshoal_batch.train import Trained
    from textshoal_core.store.layout import Store

Row = Mapping[str, Any]
_CLUSTERS_AFTER_TRAINING = 30


def printable(text: str) -> str:
    """Users' text must not drive the terminal."""
    return "".join(letter if letter.isprintable() or letter == "\n" else " " for letter in text)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, ensure_ascii=False, default=datetime.isoformat))


def print_table(rows: Sequence[Row], leaving_out: Collection[str] = ()) -> None:
    names = [name for name in (rows[0] if rows else ()) if name not in leaving_out]
    _show([[row[name] for name in names] for row in rows], [n.replace("_", " ") for n in names])


def print_fields(row: Row) -> None:
    _show(
        [
            [name.replace("_", " "), "\n".join(value) if name == "examples" else value]
            for name, value in row.items()
        ]
    )


def print_clusters(rows: Sequence[Row]) -> None:
    if not rows:
        print("There are no clusters yet.")
        return
    print_table(
        [
            {
                "id": row["cluster_id"],
                "size": row["size"],
                "label": row["label"],
                "status": f"merged into {row['merged_into']}"
                if row["status"] == "merged"
                else row["status"],
                "keywords": row["keywords"][:6],
            }
            for row in rows
        ]
    )


def print_trained(store: "Store", trained: "Trained", as_json: bool) -> None:
    from textshoal_core.store.tables import cluster_rows

    card = trained.card
    if as_json:
        path = store.model(trained.version).text
        described = card.model_dump(mode="json")
        print_json(
            {
                "model_version": trained.version,
                "path": path,
                **described,
                "summary": trained.summary,
            }
        )
        return
    live = [row for row in cluster_rows(store) if row["status"] == "active"]
    print_clusters(live[:_CLUSTERS_AFTER_TRAINING])
    if len(live) > _CLUSTERS_AFTER_TRAINING:
        print(f"`textshoal clusters` lists all {len(live)}.")
    print(
        f"Version {trained.version} is active in {store.root}: "
        f"{card.clusters} clusters from {card.documents:,} documents."
    )
    if card.settings["k"] == "auto":
        coarser, finer = (card.chosen.get(name) or "none" for name in ("coarser_k", "finer_k"))
        print(f"Chose k={card.clusters}. Next best for --k: coarser {coarser}, finer {finer}.")
    print(", ".join(f"{name} {_cell(value)}" for name, value in card.metrics.items()))
    print_summary(trained.summary)


def print_summary(summary: Row | None) -> None:
    forms = {"split": "{1} from {0}", "merged": "{0} into {1}"}
    for name, entries in (summary or {}).items():
        shown = [forms[name].format(*entry) if name in forms else str(entry) for entry in entries]
        print(f"{name.capitalize()}: {', '.join(shown) or 'none'}")


def print_sweep(sweep: "Sweep", command: str, plot: str, as_json: bool) -> None:
    if as_json:
        print_json(
            {"points": sweep.points, "choice": sweep.choice, "command": command, "plot": plot}
        )
        return
    if perplexity := sweep.curve("topics", "perplexity"):
        print_table(
            [{"topics": topics, "perplexity": value} for topics, value in perplexity.items()]
        )
    if wssse := sweep.curve("k", "wssse"):
        silhouette = sweep.curve("k", "silhouette")
        print_table([{"k": k, "wssse": wssse[k], "silhouette": silhouette[k]} for k in wssse])
    print(f"The curves are in {plot}. To train with the best:\n{command}")


def _cell(value: object) -> str:
    if isinstance(value, float):
        value = f"{value:.4f}" if abs(value) < 1000 else f"{value:.1f}"
    elif isinstance(value, datetime):
        value = f"{value:%Y-%m-%d %H:%M} UTC"
    elif isinstance(value, list):
        value = ", ".join(value)
    return printable("" if value is None else str(value))


def _show(rows: Sequence[Sequence[object]], header: Sequence[str] = ()) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(*header, show_header=bool(header), box=box.SIMPLE_HEAD if header else None)
    for row in rows:
        table.add_row(*(Text(_cell(value)) for value in row))
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 200
    Console(width=width).print(table)
