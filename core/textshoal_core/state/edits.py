"""What users do to clusters."""

from collections.abc import Sequence

from textshoal_core.errors import TextshoalError
from textshoal_core.state.draft import Draft
from textshoal_core.state.learned import LearnedState
from textshoal_core.state.records import Event

LONGEST_NAME = 200


def rename(
    state: LearnedState, cluster_id: int, name: str, now: float
) -> tuple[LearnedState, list[Event]]:
    _check_standing(state, cluster_id)
    name = name.strip()
    if not 0 < len(name) <= LONGEST_NAME:
        raise TextshoalError(
            f"The name has {len(name)} characters; expected 1 to {LONGEST_NAME}. Give another name."
        )
    draft = Draft(state, now)
    draft.rename(cluster_id, name)
    return draft.finish(), draft.events


def merge(
    state: LearnedState, cluster_ids: Sequence[int], now: float
) -> tuple[LearnedState, list[Event]]:
    """The oldest id survives. It keeps every centre: one between two topics may fit neither."""
    ids = sorted(set(cluster_ids))
    if len(ids) < 2:
        raise TextshoalError(
            f"Got the ids {list(cluster_ids)}; a merge needs at least two different ones. "
            "Run `textshoal clusters` to list them."
        )
    for cluster_id in ids:
        _check_standing(state, cluster_id)
    draft = Draft(state, now)
    survivor, *others = ids
    for other in others:
        draft.merge_ids(other, survivor, reason="user")
    if any(state.profiles[cluster_id].status == "active" for cluster_id in ids):
        draft.shapes.open[draft.owners == survivor] = True
        if state.profiles[survivor].status == "faded":
            draft.revive(survivor)
    return draft.finish(), draft.events


def _check_standing(state: LearnedState, cluster_id: int) -> None:
    if not 0 <= cluster_id < len(state.profiles):
        raise TextshoalError(
            f"There is no cluster {cluster_id}. Run `textshoal clusters` to list the ids."
        )
    survivor = state.profiles[cluster_id].merged_into
    if survivor is not None:
        raise TextshoalError(
            f"Cluster {cluster_id} was merged into {survivor}. Use {survivor} instead."
        )
