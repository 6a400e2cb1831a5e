"""The manual's `sh` and `python` blocks run. `bash` blocks need more, so they are only parsed."""

import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
import typer

from driving import STREAM, TRAINING_ROWS, cli
from textshoal.cli.main import app

ROOT = Path(__file__).parents[2]
# Later pages use the store and the topic that the README makes.
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(page, language):
    lines = "".join(blocks(page, language)).replace("\\\n", " ").splitlines()
    split = (shlex.split(line, comments=True) for line in lines)
    return [
        [word for word in words[1:] if word != "&"] for words in split if words[:1] == ["textshoal"]
    ]


@pytest.fixture(scope="module")
def folder(spark, broker, tmp_path_factory):
    path = tmp_path_factory.mktemp("manual")
    pd.DataFrame(TRAINING_ROWS).to_csv(path / "tickets.csv", index=False)
    shutil.copy(STREAM, path / "new-tickets.jsonl")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(path)
        patch.setenv("TEXTSHOAL_BOOTSTRAP_SERVERS", broker)
        yield path


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_work_and_its_links_lead_somewhere(page, folder):
    for name, *words in commands(page, "bash"):
        typer.main.get_command(app).commands[name].make_context(name, words)
    for words in commands(page, "sh"):
        cli(*words)
    names = {}
    for code in blocks(page, "python"):
        exec(code, names)

    for target, _, heading in (
        link.partition("#") for link in re.findall(r"]\(([^):]+)\)", page.read_text())
    ):
        assert (page.parent / target).exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", (page.parent / target).read_text(), re.MULTILINE)
            assert heading in [title.lower().replace(" ", "-") for title in titles]
