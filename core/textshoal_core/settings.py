"""Every setting, defined once."""

import re
from typing import Annotated, Any, Literal

from pydantic import Field, SecretStr, field_validator
from pydantic_settings import SettingsConfigDict

from textshoal_core.setting_values import (
    ANY_CASE,
    CountOrAuto,
    Names,
    Pattern,
    Range,
    Seconds,
    Settings,
    TopicName,
    TopicNames,
)


def is_local_master(master: str) -> bool:
    return master == "local" or master.startswith("local[")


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
    k: CountOrAuto = Field(default="auto", description="Number of clusters, or auto.")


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
        Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"], ANY_CASE
    ] = Field(default="PLAINTEXT", description="How to reach the brokers.")
    sasl_mechanism: Annotated[Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"], ANY_CASE] = Field(
        default="PLAIN", description="How to log in."
    )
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
    topic: TopicNames = Field(default=[], description="Kafka topic. Repeatable.")
    topic_pattern: Pattern | None = Field(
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
    log_level: Annotated[Literal["DEBUG", "INFO", "WARNING"], ANY_CASE] = Field(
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
