"""The bodies of the HTTP API."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field, FiniteFloat

from textshoal_core.reading.kafka_values import MAX_VALUE_BYTES

MAX_TEXTS = 1000
# The constraint also makes pydantic refuse half of a surrogate pair.
Text = Annotated[str, Field(max_length=MAX_VALUE_BYTES)]


class AssignRequest(BaseModel):
    texts: list[Text | None] = Field(max_length=MAX_TEXTS, examples=[["My card was declined"]])
    numbers: list[dict[str, FiniteFloat | None]] | None = Field(
        default=None, description="For a model with numeric columns: one object for each text."
    )


class Assignment(BaseModel):
    cluster_id: int | None
    nearest_cluster_id: int | None
    score: float
    is_outlier: bool
    label: str | None


class AssignResponse(BaseModel):
    model_version: int
    assignments: list[Assignment]


class Cluster(BaseModel):
    cluster_id: int
    label: str
    keywords: list[str]
    examples: list[str]
    size: int
    status: str
    merged_into: int | None
    born_at: datetime
    last_seen_at: datetime


class RenameRequest(BaseModel):
    name: Text


class MergeRequest(BaseModel):
    cluster_ids: list[int] = Field(max_length=1000)
