"""What every feature family's encoder promises, and the folder that it lives in."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from textshoal_core.arrays import Floats

MANIFEST = "encoder.json"


class Encoder(Protocol):
    """Texts to vectors, from the files of one folder."""

    width: int

    def __init__(self, folder: Path) -> None: ...

    def encode(self, texts: Sequence[str]) -> Floats:
        """One float32 row for each text, depending on that text alone.

        A text with no usable features gets a zero row.
        """
        ...


def write_manifest(folder: Path, *, family: str, width: int, **details: Any) -> None:
    (folder / MANIFEST).write_text(json.dumps({"family": family, "width": width, **details}))


def read_manifest(folder: Path) -> dict[str, Any]:
    return json.loads((folder / MANIFEST).read_text())
