"""The small records that pass in and out of the learned state."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

# The state is written for every batch, so it keeps only the opening of a text.
TEXT_KEPT = 600

Status = Literal["active", "faded", "merged"]


@dataclass(frozen=True)
class Sample:
    """Enough of a document to place it in any model's space."""

    doc_id: str
    text: str
    numbers: dict[str, float] = field(default_factory=dict)

    def shortened(self) -> "Sample":
        return self if len(self.text) <= TEXT_KEPT else replace(self, text=self.text[:TEXT_KEPT])


@dataclass(frozen=True)
class Event:
    """A row of `cluster_events`. The details hold no document text."""

    event: str
    cluster_id: int
    at: float
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Profile:
    """What an id means, in no model's space.

    `term_counts` says how many of `texts_read` sampled texts held each term, and `texts_unnamed`
    how many of those came after the keywords were last chosen.
    """

    born_at: float
    label: str = ""
    named_by_user: bool = False
    trained: bool = False
    keywords: list[str] = field(default_factory=list)
    examples: list[str] = field(default_factory=list)
    exemplars: list[Sample] = field(default_factory=list)
    term_counts: dict[str, float] = field(default_factory=dict)
    texts_read: float = 0
    texts_unnamed: int = 0
    status: Status = "active"
    merged_into: int | None = None

    def without_evidence(self) -> "Profile":
        """For an id that has no centre any more, and only needs to resolve."""
        return replace(self, exemplars=[], term_counts={}, texts_read=0, texts_unnamed=0)
