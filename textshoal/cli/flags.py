"""Flags from settings: a command that takes a settings group gets a flag for each of its fields."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from pydantic import SecretStr
from pydantic.fields import FieldInfo

from textshoal_core.setting_values import Settings, flag

Inputs = Annotated[
    list[str],
    typer.Argument(metavar="INPUT...", help="Files, folders, tables or URIs.", show_default=False),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Output = Annotated[
    str | None, typer.Option(help="File to write: .jsonl, .csv, .tsv or .parquet.", metavar="FILE")
]


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """If two groups have a field of the same name, the flag belongs to the later one."""
    parameters = inspect.signature(command).parameters
    groups = {
        name: parameter.annotation
        for name, parameter in parameters.items()
        if inspect.isclass(parameter.annotation) and issubclass(parameter.annotation, Settings)
    }
    owners = {
        field: name
        for name, group in groups.items()
        for field, info in group.model_fields.items()
        if SecretStr not in get_args(info.annotation)
    }

    @wraps(command)
    def run(**given: Any) -> None:
        flags = {field: given.pop(f"_{field}") for field in owners}
        for name, group in groups.items():
            own = {
                f: value for f, value in flags.items() if owners[f] == name and value is not None
            }
            given[name] = group.given(**own)
        command(**given)

    plain = [parameter for name, parameter in parameters.items() if name not in groups]
    options = [_option(field, groups[name].model_fields[field]) for field, name in owners.items()]
    run.__signature__ = inspect.Signature([*plain, *options])  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in (*plain, *options)}
    return run


def _option(name: str, field: FieldInfo) -> inspect.Parameter:
    """Values reach pydantic as text, and an absent flag as None, so that other sources count."""
    kind: Any = bool if field.annotation is bool else str
    if get_origin(field.annotation) is list:
        kind = list[str]
    declaration = f"{flag(name)}/{flag('no_' + name)}" if field.default is True else flag(name)
    has_default = not field.is_required() and type(field.default) in (str, int)
    shown = f" Default: {field.default}." if has_default else ""
    option = typer.Option(
        declaration, help=f"{field.description}{shown}", metavar=_metavar(field), show_default=False
    )
    return inspect.Parameter(
        f"_{name}",
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[kind | None, option],
    )


def _metavar(field: FieldInfo) -> str | None:
    kinds = (field.annotation, *get_args(field.annotation))
    if int in kinds or float in kinds:
        return "N"
    choices = [choice for kind in kinds if get_origin(kind) is Literal for choice in get_args(kind)]
    return "|".join(choices) or None
