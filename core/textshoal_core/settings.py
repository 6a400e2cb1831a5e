"""Every setting, defined once. A flag beats a TEXTSHOAL_* variable, which beats textshoal.toml."""

import re
import tomllib
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SecretStr,
    ValidationError,
    field_validator,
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


def is_local_master(master: str) -> bool:
    return master == "local" or master.startswith("local[")


Names = Annotated[list[str], NoDecode, BeforeValidator(_split_commas)]
TopicName = Annotated[str, Field(pattern=r"^[a-zA-Z0-9._-]+$", max_length=249)]
Seconds = Annotated[float, BeforeValidator(_parse_duration), Field(gt=0)]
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


class StoreSettings(Settings):
    store: str = Field(default="textshoal-store", description="Folder or URI of the store.")


class SparkSettings(Settings):
    master: str = Field(default="local[*]", description="Spark's master URL.")
    conf: Names = Field(default=[], description="A Spark setting, as KEY=VALUE. Repeatable.")
    driver_memory: str = Field(default="2g", description="Most heap for Spark's driver.")

    @field_validator("conf")
    @classmethod
    def _are_pairs(cls, pairs: list[str]) -> list[str]:
        if not all("=" in pair for pair in pairs):
            raise ValueError("expected KEY=VALUE")
        return pairs

    @property
    def overrides(self) -> dict[str, str]:
        return dict(pair.split("=", 1) for pair in self.conf)

    @property
    def is_local(self) -> bool:
        return is_local_master(self.master)


class FileSettings(Settings):
    encoding: str = Field(default="utf-8", description="Encoding of the input files.")


class ColumnSettings(Settings):
    text_column: Names = Field(
        default=[], description="Column of text. Repeatable. By default the model's, or `text`."
    )
    numeric_column: Names = Field(default=[], description="Column of numbers. Repeatable.")
    id_column: str | None = Field(
        default=None, description="Column of ids. By default the model's, or `id` if present."
    )
    time_column: str | None = Field(default=None, description="Column of event times.")
    keep: Names = Field(default=[], description="Field to copy into the tables. Repeatable.")


class FeatureSettings(Settings):
    features: str = Field(default="bert", description="Feature family: bert, lda or vectors.")
    clean: bool = Field(default=True, description="Remove HTML, headers, quotes and signatures.")
    engine: Literal["onnx", "spark-nlp"] = Field(default="onnx", description="What runs BERT.")
    model: str | None = Field(
        default=None, description="Hub name or folder of a BERT. By default chosen by language."
    )
    precision: Literal["int8", "fp32"] = Field(default="int8", description="BERT's arithmetic.")
    pooling: Literal["mean", "max", "cls", "attention"] | None = Field(
        default=None, description="How tokens become one vector. By default the model's own way."
    )
    max_tokens: int = Field(
        default=512, ge=8, le=65536, description="Most tokens that BERT reads of a text."
    )
    vectors: str | None = Field(default=None, description="Word-vector file, path or URI.")
    oov: Literal["skip", "unk"] = Field(default="skip", description="What an unknown word gets.")
    user_dict: str | None = Field(default=None, description="jieba user dictionary, path or URI.")
    topics: int = Field(default=20, ge=2, le=9999, description="Number of LDA topics.")
    lda_iterations: int = Field(default=50, ge=1, description="Iterations of Spark's LDA.")
    lda_recipe: Literal["tuned", "stock"] = Field(
        default="tuned",
        description="`stock` keeps every word, Spark's defaults and raw topic mixtures.",
    )
    fill: str = Field(
        default="median", description="For a missing number: a number, mean, median or drop."
    )

    @field_validator("fill", mode="before")
    @classmethod
    def _is_a_fill(cls, fill: Any) -> str:
        if not re.fullmatch(r"mean|median|drop|[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d\d?)?", str(fill)):
            raise ValueError("expected a number, mean, median or drop")
        return str(fill)


class TextSettings(Settings):
    store_text: bool = Field(
        default=True, description="Keep texts in the store. The store remembers a refusal."
    )


class FitSettings(Settings):
    clusterer: Literal["shoal", "spark-kmeans"] = Field(
        default="shoal", description="Our method, or Spark's plain KMeans."
    )
    kmeans_iterations: int = Field(default=200, ge=1, description="Most for spark-kmeans.")
    seed: int = Field(default=0, ge=0, lt=2**31, description="Equal seeds give equal models.")


class TrainSettings(FitSettings, TextSettings):
    k: Annotated[int | Literal["auto"], BeforeValidator(_parse_k)] = Field(
        default="auto", description="Number of clusters, or auto."
    )


class RetrainSettings(Settings):
    window: Seconds | None = Field(
        default=None, description="Fit on this span before the newest document, such as 7d."
    )
    max_documents: int = Field(default=100_000, ge=2, description="Fit on the newest so many.")


class ActivationSettings(Settings):
    reassign: bool = Field(default=False, description="Also bring older documents up to date.")


class TuneSettings(FitSettings):
    topics: Range = Field(default=(), description="LDA topic counts to try, such as 15-25.")
    folds: int = Field(default=10, ge=2, description="Folds of the cross-validation.")
    k: Range = Field(default=(), description="Cluster counts to try, such as 2-20:2.")
    plot: str = Field(default="textshoal-tune.png", description="Where to draw the curves.")


class ConnectionSettings(Settings):
    """For Spark and kafka-python alike. The password has no flag, because arguments are public."""

    model_config = SettingsConfigDict(coerce_numbers_to_str=True)

    bootstrap_servers: str = Field(
        default="127.0.0.1:9092", description="Brokers, as HOST:PORT[,HOST:PORT...]."
    )
    security_protocol: Annotated[
        Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"], BeforeValidator(_upper)
    ] = Field(default="PLAINTEXT", description="How to reach the brokers.")
    sasl_mechanism: Annotated[
        Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"], BeforeValidator(_upper)
    ] = Field(default="PLAIN", description="How to log in.")
    sasl_username: str | None = Field(
        default=None, description="User name. TEXTSHOAL_SASL_PASSWORD gives the password."
    )
    sasl_password: SecretStr | None = Field(default=None, description="The user's password.")
    ssl_ca: str | None = Field(default=None, description="PEM file of trusted certificates.")
    ssl_cert: str | None = Field(default=None, description="PEM file of the client's certificate.")
    ssl_key: str | None = Field(default=None, description="PEM file of the client's PKCS#8 key.")


class KafkaSettings(ConnectionSettings):
    format: Literal["json", "text"] = Field(default="json", description="Form of a Kafka value.")


class ProduceSettings(KafkaSettings):
    topic: TopicName = Field(description="Kafka topic.")
    partitions: int = Field(default=1, ge=1, description="Partitions of a topic that is created.")
    rate: float | None = Field(default=None, gt=0, description="Most documents a second.")


class StreamSettings(KafkaSettings, TextSettings):
    topic: Annotated[list[TopicName], NoDecode, BeforeValidator(_split_commas)] = Field(
        default=[], description="Kafka topic. Repeatable."
    )
    topic_pattern: Annotated[str, AfterValidator(_check_pattern)] | None = Field(
        default=None, description="Also read every topic whose whole name matches this expression."
    )
    until_caught_up: bool = Field(default=False, description="Drain the topics, then exit.")
    frozen: bool = Field(default=False, description="Assign without learning.")
    id_from_key: bool = Field(
        default=False, description="Kafka keys are the documents' ids, and a tombstone erases one."
    )
    max_batch_size: int = Field(
        default=10_000, ge=1, le=100_000, description="Most records in a micro-batch."
    )
    half_life: Seconds | None = Field(
        default=None, description="Event time in which a document's weight halves. Default: 7d."
    )
    max_clusters: int | None = Field(
        default=None, ge=2, description="Most live clusters. Default: 500."
    )
    accept_data_loss: bool = Field(
        default=False, description="Go on past expired offsets or a recreated topic."
    )
    retain: Seconds | None = Field(default=None, description="Drop text older than this, as 30d.")
    reader_lag: Seconds = Field(
        default=86400.0, description="How far behind a reader of the tables may be. Default: 24h."
    )
    output_topic: TopicName | None = Field(
        default=None, description="Also publish assignments and cluster events to this topic."
    )
    group_id: str | None = Field(
        default=None, description="Consumer group that shows the offsets. Default: textshoal-STORE."
    )
    metrics_port: int | None = Field(
        default=None, ge=1, le=65535, description="Serve /metrics and /health on this port."
    )
    metrics_host: str = Field(default="127.0.0.1", description="Address for --metrics-port.")


class LogSettings(Settings):
    log_format: Literal["text", "json"] = Field(default="text", description="Form of the log.")
    log_level: Annotated[Literal["DEBUG", "INFO", "WARNING"], BeforeValidator(_upper)] = Field(
        default="INFO", description="DEBUG also shows where an error came from."
    )


class ServeSettings(Settings):
    model_config = SettingsConfigDict(coerce_numbers_to_str=True)

    port: int = Field(default=8080, ge=1, le=65535, description="Port of the page and the API.")
    host: str = Field(
        default="127.0.0.1", description="Address. Any but loopback needs TEXTSHOAL_TOKEN."
    )
    token: SecretStr | None = Field(default=None, description="What every request must carry.")


class BrokerSettings(Settings):
    port: int = Field(default=9092, ge=1, le=65535, description="Port for clients.")
    listen: str = Field(
        default="127.0.0.1", description="Name or address to listen on. There is no login."
    )
    data: str = Field(default="textshoal-kafka", description="Folder for the broker's data.")
