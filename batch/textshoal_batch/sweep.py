"""What a run of `tune` measured, and what it chose."""

from dataclasses import dataclass
from statistics import mean
from typing import Any

# A row of `sweeps`: the parameter, its value, perhaps a fold, and what was measured.
Point = dict[str, Any]

# The curves to draw: parameter, measure and title.
PANELS = (
    ("topics", "perplexity", "Held-out perplexity (lower is better)"),
    ("k", "wssse", "WSSSE (look for the elbow)"),
    ("k", "silhouette", "Silhouette (higher is better)"),
)


@dataclass(frozen=True)
class Sweep:
    points: list[Point]

    def curve(self, parameter: str, measure: str) -> dict[int, float]:
        """The measure at each value of the parameter, averaged over folds."""
        ours = [point for point in self.points if point["parameter"] == parameter]
        values = dict.fromkeys(point["value"] for point in ours)
        return {v: mean(point[measure] for point in ours if point["value"] == v) for v in values}

    @property
    def choice(self) -> dict[str, int]:
        """The lowest perplexity and the highest silhouette."""
        perplexity, silhouette = self.curve("topics", "perplexity"), self.curve("k", "silhouette")
        topics = {"topics": min(perplexity, key=perplexity.__getitem__)} if perplexity else {}
        return topics | ({"k": max(silhouette, key=silhouette.__getitem__)} if silhouette else {})
