"""The OpenAPI description as a page. The usual viewers load their scripts from another site."""

import json
from html import escape
from typing import Any

from textshoal.report.page import asset


def reference_page(description: dict[str, Any]) -> str:
    sections = [
        f"<section><h2>{method.upper()} {escape(path)}</h2>"
        f"<p>{escape(operation.get('description', ''))}</p>{_bodies(operation)}</section>"
        for path, methods in description["paths"].items()
        for method, operation in methods.items()
    ]
    schemas = [
        f'<section id="{name}"><h2>{name}</h2>'
        f"<pre>{escape(json.dumps(schema, indent=2))}</pre></section>"
        for name, schema in description["components"]["schemas"].items()
    ]
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>textshoal API</title>'
        f"<style>{asset('page.css')}</style><header><h1>textshoal API</h1>"
        '<p>OpenAPI: <a href="openapi.json">openapi.json</a></p></header>'
        f"{''.join(sections + schemas)}</html>"
    )


def _bodies(operation: dict[str, Any]) -> str:
    items = []
    for title, body in (
        ("Takes", operation.get("requestBody")),
        ("Gives", operation["responses"]["200"]),
    ):
        schema = body["content"]["application/json"]["schema"] if body else {}
        if reference := schema.get("items", schema).get("$ref"):
            name, several = reference.rpartition("/")[2], "a list of " if "items" in schema else ""
            items.append(f'<li>{title} {several}<a href="#{name}">{name}</a></li>')
    return f"<ul>{''.join(items)}</ul>"
