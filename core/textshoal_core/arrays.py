"""Matrices as NumPy sees them and as Arrow carries them."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]
Bools = NDArray[np.bool_]

# Spark cannot read Arrow's fixed-size lists.
VECTOR_TYPE = pa.list_(pa.float32())
_BLOCK = 256


def blocks(rows: int) -> list[slice]:
    """Of few enough rows for their working copies to stay in the processor's cache."""
    return [slice(first, first + _BLOCK) for first in range(0, rows, _BLOCK)]


def unit_rows(matrix: Floats) -> Floats:
    """Scale each row to length one. A zero row, which means "no features", stays zero."""
    lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
    return matrix / np.where(lengths > 0, lengths, 1)


def to_column(matrix: Floats) -> pa.Array:
    rows, width = matrix.shape
    offsets = np.arange(rows + 1, dtype=np.int32) * width
    return pa.ListArray.from_arrays(offsets, matrix.astype(np.float32, copy=False).ravel())


def packed(vectors: pa.Array) -> pa.Array:
    """Each vector as bytes, which Spark copies whole. An array it copies number by number."""
    offsets = pa.py_buffer(vectors.offsets.to_numpy() * np.int32(4))
    numbers = pa.py_buffer(vectors.values.to_numpy())
    return pa.Array.from_buffers(pa.binary(), len(vectors), [None, offsets, numbers])


def to_matrix(column: pa.Array | pa.ChunkedArray, width: int) -> Floats:
    """The rows of a list column or a packed one. A null or empty one becomes a zero row.

    The result may be a read-only view.
    """
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    if pa.types.is_binary(column.type):
        none = bytes(4 * width)
        rows = bytearray().join(row or none for row in column.to_pylist())
        return np.frombuffer(rows, dtype=np.float32).reshape(-1, width)
    column = column.cast(VECTOR_TYPE)
    present = column.value_lengths().fill_null(0).to_numpy() > 0
    found = column.flatten().to_numpy(zero_copy_only=False).reshape(present.sum(), width)
    if present.all():
        return found
    matrix = np.zeros((len(column), width), dtype=np.float32)
    matrix[present] = found
    return matrix


def as_columns(batch: pa.RecordBatch | pa.Table) -> dict[str, pa.Array]:
    return dict(zip(batch.schema.names, batch.columns, strict=True))
