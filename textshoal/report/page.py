"""The page as one HTML text, which may run its own script and nothing else."""

import base64
import hashlib
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

import orjson

from textshoal.report.contents import contents
from textshoal.report.layout import document_map
from textshoal_batch.assign import Assigner
from textshoal_core.location import Location
from textshoal_core.store.layout import Store

_SCRIPTS = ("dom.js", "charts.js", "map.js", "sections.js", "live.js", "main.js")


def write_report(store: Store, output: str) -> Path:
    assigner = Assigner.latest(store)
    html = page(contents(assigner) | {"map": document_map(assigner)})
    Location.of(output).write(html.encode())
    return Path(output)


def page(data: dict[str, Any] | None) -> str:
    """Without data, it is the live page, which fetches its own."""
    script = "\n".join(map(asset, _SCRIPTS))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return Template(asset("page.html")).substitute(
        policy=f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; "
        "connect-src 'self'; img-src data:; form-action 'none'; base-uri 'none'",
        style=asset("page.css"),
        script=script,
        # A text must not be able to end the element that holds it.
        data=as_json(data).decode().replace("<", "\\u003c"),
    )


def as_json(data: object) -> bytes:
    return orjson.dumps(data, option=orjson.OPT_SERIALIZE_NUMPY)


def asset(name: str) -> str:
    return (files("textshoal.report") / "assets" / name).read_text(encoding="utf-8")
