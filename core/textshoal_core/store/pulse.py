"""What a stream says of itself, for `status`, its health endpoint and its metrics."""

import time
from contextlib import suppress

from pydantic import BaseModel

from textshoal_core.store.layout import Store

_FILE = "pulse.json"
_FEWEST_TO_JUDGE_REJECTS = 10
_FEWEST_TO_JUDGE_OUTLIERS = 200
# Three times what a model allows of ordinary documents.
_OUTLIERS_TO_RETRAIN = 0.15
_STALLED_AFTER = 900


class RecentShare(BaseModel):
    """A share of about the last `memory` records."""

    memory: int
    value: float = 0
    records: int = 0

    def add(self, share: float, records: int) -> None:
        past = min(self.records, max(self.memory - records, 0))
        if records:
            self.value = (self.value * past + share * records) / (past + records)
            self.records += records


class Pulse(BaseModel):
    """The counts run from the stream's start. The shares outlast it."""

    bootstrap_servers: str = ""
    topics: list[str] = []
    model_version: int | None = None
    lag: int | None = None
    rate: float = 0
    batch_seconds: float = 0
    assigned: int = 0
    rejected: int = 0
    born: int = 0
    rejects: RecentShare = RecentShare(memory=50)
    outliers: RecentShare = RecentShare(memory=2000)
    usual_reject: str = ""
    faults: dict[str, str] = {}
    progressed_at: float = 0

    @classmethod
    def read(cls, store: Store) -> "Pulse":
        with suppress(FileNotFoundError):
            return cls.model_validate_json((store.root / _FILE).read())
        return cls()

    def write(self, store: Store) -> None:
        (store.root / _FILE).write(self.model_dump_json().encode())

    def problems(self, is_running: bool = True) -> list[str]:
        """None means healthy."""
        problems = list(self.faults.values())
        if self.rejects.records >= _FEWEST_TO_JUDGE_REJECTS and self.rejects.value > 0.5:
            problems.append(
                f"{self.rejects.value:.0%} of recent records were rejected, mostly as "
                f"{self.usual_reject}. See `textshoal rejects`. If a field was renamed, restart "
                "the stream with --text-column or --numeric-column."
            )
        if is_running and self.lag and time.time() > self.progressed_at + _STALLED_AFTER:
            problems.append(f"Records wait, yet no batch ended in {_STALLED_AFTER // 60} minutes.")
        return problems

    def advice(self) -> str | None:
        outliers = self.outliers
        if outliers.records < _FEWEST_TO_JUDGE_OUTLIERS or outliers.value < _OUTLIERS_TO_RETRAIN:
            return None
        return (
            f"{outliers.value:.0%} of recent documents are outliers, where a model that fits "
            "leaves 5%. Run `textshoal retrain`."
        )
