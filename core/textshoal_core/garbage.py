"""Python's cycle collector, for processes that are ours alone."""

import gc

# At the default of 700, a quarter of the time of importing goes to collections that find nothing.
_ALLOCATIONS_A_COLLECTION = 50_000


def collect_seldom() -> None:
    gc.set_threshold(_ALLOCATIONS_A_COLLECTION)
