"""How memory is managed in processes that are ours alone."""

import gc
import os

# At the default of 700, a quarter of the time of importing goes to collections that find nothing.
_ALLOCATIONS_A_COLLECTION = 50_000


def tune_memory() -> None:
    """Call it before importing Arrow."""
    gc.set_threshold(_ALLOCATIONS_A_COLLECTION)
    # Arrow's own allocator cannot reuse what NumPy frees, and fresh pages are slow to touch.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
