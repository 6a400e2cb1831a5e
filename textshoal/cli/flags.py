"""Flags from settings: a command that takes a settings group gets a flag for each of its fields."""

import inspect
import tomllib
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from pydantic import ValidationError
from pydantic.fields import FieldInfo

from textshoal_core.errors import TextshoalError
from textshoal_core.settings import Settings

Inputs = Annotated[
    list[str],
    typer.Argument(metavar="INPUT...", help="Files, folders, tables or URIs.", show_default=False),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Output = Annotated[
    str | None, typer.Option(help="File to write: .jsonl, .csv, .tsv or .parquet.", metavar="FILE")
]


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """If two groups have a field of the same name, the flag belongs to the later one."""
    parameters = inspect.signature(command).parameters
    groups = {
        name: parameter.annotation
        for name, parameter in parameters.items()
        if inspect.isclass(parameter.annotation) and issubclass(parameter.annotation, Settings)
    }
    owners = {field: name for name, group in groups.items() for field in group.model_fields}

    @wraps(command)
    def run(**given: Any) -> None:
        flags = {field: given.pop(f"_{field}") for field in owners}
        for name, group in groups.items():
            own = {
                f: value for f, value in flags.items() if owners[f] == name and value is not None
            }
            given[name] = _validated(group, own)
        command(**given)

    plain = [parameter for name, parameter in parameters.items() if name not in groups]
    options = [_option(field, groups[name].model_fields[field]) for field, name in owners.items()]
    run.__signature__ = inspect.Signature([*plain, *options])  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in (*plain, *options)}
    return run


def _option(name: str, field: FieldInfo) -> inspect.Parameter:
    """Values reach pydantic as text, and an absent flag as None, so that other sources count."""
    kind: Any = {bool: bool, list[str]: list[str]}.get(field.annotation, str)  # type: ignore[arg-type]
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


def _validated(group: type[Settings], flags: dict[str, Any]) -> Settings:
    try:
        return group(**flags)
    except tomllib.TOMLDecodeError as error:
        raise TextshoalError(f"textshoal.toml is not valid TOML: {error}") from None
    except ValidationError as error:
        problem = error.errors()[0]
        name, message = flag(str(problem["loc"][0])), problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "missing":
            raise TextshoalError(f"{name} is required.") from None
        raise TextshoalError(f"{name} is {problem['input']!r}: {message}.") from None
