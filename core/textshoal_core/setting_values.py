"""How a setting is read: a flag beats a TEXTSHOAL_* variable, which beats textshoal.toml."""

import re
import tomllib
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationError,
)
from pydantic_settings import (
    BaseSettings,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    TomlConfigSettingsSource,
)

from textshoal_core.errors import TextshoalError

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def _split_commas(value: Any) -> Any:
    return value.split(",") if isinstance(value, str) else value


def _upper(value: Any) -> str:
    return str(value).upper()


def _check_pattern(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"expected a regular expression ({error})") from None
    return pattern


def _parse_duration(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if not (match := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw]?)", value.strip().lower())):
        raise ValueError("expected a duration such as 90s, 15m, 12h, 7d or 2w")
    return float(match[1]) * _SECONDS[match[2] or "s"]


def _parse_range(value: Any) -> Any:
    if isinstance(value, int):
        return (value,)
    if not isinstance(value, str):
        return value
    numbers: set[int] = set()
    for part in value.split(","):
        match = re.fullmatch(r"(\d{1,4})(?:-(\d{1,4})(?::([1-9]\d*))?)?", part.strip())
        if not match or not 2 <= int(match[1]) <= int(match[2] or match[1]):
            raise ValueError("expected numbers from 2 to 9999, such as 20, 15-25, 2-20:2 or 5,10")
        numbers.update(range(int(match[1]), int(match[2] or match[1]) + 1, int(match[3] or 1)))
    return tuple(sorted(numbers))


def _parse_k(value: Any) -> Any:
    if value != "auto" and not (str(value).isdecimal() and int(value) > 0):
        raise ValueError("expected auto or a whole number above 0")
    return value


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


ANY_CASE = BeforeValidator(_upper)
Names = Annotated[list[str], NoDecode, BeforeValidator(_split_commas)]
TopicName = Annotated[str, Field(pattern=r"^[a-zA-Z0-9._-]+$", max_length=249)]
TopicNames = Annotated[list[TopicName], NoDecode, BeforeValidator(_split_commas)]
Seconds = Annotated[float, BeforeValidator(_parse_duration), Field(gt=0)]
Pattern = Annotated[str, AfterValidator(_check_pattern)]
CountOrAuto = Annotated[int | Literal["auto"], BeforeValidator(_parse_k)]
Range = Annotated[tuple[int, ...], NoDecode, BeforeValidator(_parse_range)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="TEXTSHOAL_",
        env_ignore_empty=True,
        toml_file="textshoal.toml",
        extra="ignore",
        frozen=True,
        defer_build=True,
        protected_namespaces=(),
    )

    @classmethod
    def given(cls, **values: Any) -> Self:
        """As the constructor, but a mistake gets a message for a user."""
        try:
            return cls(**values)
        except tomllib.TOMLDecodeError as error:
            raise TextshoalError(f"textshoal.toml is not valid TOML: {error}") from None
        except ValidationError as error:
            problem = error.errors()[0]
        name, message = flag(str(problem["loc"][0])), problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "missing":
            raise TextshoalError(f"{name} is required.")
        shown = "not text" if name in ("--sasl-password", "--token") else repr(problem["input"])
        raise TextshoalError(f"{name} is {shown}: {message}.")

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, env_settings, TomlConfigSettingsSource(settings_cls)
