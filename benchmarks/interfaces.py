"""Every interface on few documents and on many: ten times as many should take ten times as long.

python -m benchmarks.interfaces --data FOLDER
"""

import argparse
import shutil
from collections import defaultdict
from pathlib import Path

import textshoal as library
from benchmarks.corpora import made_texts
from benchmarks.harness import (
    ask,
    bench,
    print_table,
    running_stream,
    serving,
    textshoal,
    timed,
    write_documents,
)

TEXTS_A_REQUEST = 500


def post(connection, texts):
    for start in range(0, len(texts), TEXTS_A_REQUEST):
        ask(connection, "/assign", {"texts": texts[start : start + TEXTS_A_REQUEST]})


def steps(place, texts, warm_up, flags):
    """Each step's name and figure. Commands include their start, and the rest are warm."""
    folder = place.new_folder()
    file, path = write_documents(folder / "texts.jsonl", texts), folder / "store"
    store = ("--store", path)
    yield "`train`", timed(textshoal, "train", file, *store, "--k", 20, *flags)
    yield "`assign`", timed(textshoal, "assign", file, *store, "--output", folder / "out.parquet")
    model = library.load(path)
    model.assign(warm_up)
    yield "Python, `assign`", timed(model.assign, texts)
    with serving(path) as connection:
        post(connection, warm_up)
        yield "HTTP, `/assign`", timed(post, connection, texts)
    with running_stream(place, shutil.copytree(path, folder / "copy")) as job:
        job.backlog(warm_up)
        yield "The stream", job.backlog(texts)
    yield "The stream's memory, GB", job.peak_memory / 1e9
    kafka = ("--topic", place.new_topic(), "--bootstrap-servers", place.address)
    yield "`produce`", timed(textshoal, "produce", file, *kafka)
    yield "`export`", timed(textshoal, "export", *store, "--output", folder / "all.parquet")
    yield "`report`", timed(textshoal, "report", *store, "--output", folder / "report.html")
    yield "`forget`, one document", timed(textshoal, "forget", "7", *store)
    shutil.rmtree(folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder of labelled sets")
    parser.add_argument("--texts", nargs="+", choices=["short", "long"], default=["short", "long"])
    parser.add_argument("--sizes", nargs="+", type=int, default=[100, 10_000, 100_000])
    parser.add_argument("--features", choices=["bert", "lda", "vectors"], default="bert")
    options = parser.parse_args()
    flags = ["--features", options.features]
    if options.features == "vectors":
        flags += ["--vectors", options.data / "vectors" / "glove.6B.50d.top50k.txt.gz"]
    with bench() as place:
        for kind in options.texts:
            texts, rows = made_texts(options.data, kind, sum(options.sizes) + 50), defaultdict(list)
            warm_up, texts = texts[:50], texts[50:]
            for size in options.sizes:
                for name, figure in steps(place, texts[:size], warm_up, flags):
                    rows[name].append(f"{figure:.3g}")
                texts = texts[size:]
            header = [
                f"Seconds, {options.features}, {kind} texts",
                *map("{:,}".format, options.sizes),
            ]
            print_table(header, [[name, *figures] for name, figures in rows.items()])


if __name__ == "__main__":
    main()
