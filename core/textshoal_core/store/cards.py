"""What is known about a version of the model without loading it."""

from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from textshoal_core.location import Location
from textshoal_core.reading.columns import Columns

_FILE = "textshoal.json"

Maker = Literal["train", "retrain", "snapshot", "stream"]


class ModelCard(BaseModel):
    """`settings` is what was asked for, and `chosen` what training decided by itself."""

    made_by: Maker
    columns: Columns
    settings: dict[str, Any]
    chosen: dict[str, Any] = {}
    metrics: dict[str, float] = {}
    clusters: int = 0
    documents: int = 0
    created_at: datetime = Field(default_factory=lambda: datetime.now(UTC))

    @property
    def needs_spark_nlp(self) -> bool:
        return bool(self.columns.text) and runs_spark_nlp(self.settings)

    @classmethod
    def read(cls, folder: Location) -> "ModelCard":
        return cls.model_validate_json((folder / _FILE).read())

    def write(self, folder: Location) -> None:
        (folder / _FILE).write(self.model_dump_json(indent=2).encode())


def runs_spark_nlp(settings: dict[str, Any]) -> bool:
    return (settings["features"], settings["engine"]) == ("bert", "spark-nlp")
