"""Several floats as one value in compiled code, for the small matrix products of attention.

Numba vectorises only innermost loops, which cannot keep a product's sums in registers, and a call
to BLAS costs more than a product of this size. LLVM fits these operations to any processor.
Numba's cache sees a change here only once kernels.py changes too.
"""

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from textshoal_core.arrays import Floats
from textshoal_core.compiling import inlined

# One register, so that the sums of all rows fit in registers at once.
LANES = 16 if binding.get_host_cpu_features().get("avx512f") else 8
ROWS = 8
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _LanesType(types.Type):
    pass


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(manager, kind, _VECTOR)


_LANES = _LanesType("lanes")
_instruction: Any = intrinsic


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Of `matrix[row, column]`, which are the first three arguments."""
    kind = signature.args[0]
    matrix = context.make_array(kind)(context, builder, arguments[0])
    first = cgutils.get_item_pointer(context, builder, kind, matrix, arguments[1:3])
    return builder.bitcast(first, _VECTOR.as_pointer())


@_instruction
def _zeros(_: Any) -> Any:
    return _LANES(), lambda *_: _VECTOR([0.0] * LANES)


@_instruction
def _add_scaled(_: Any, matrix: Any, row: Any, column: Any, factor: Any, total: Any) -> Any:
    """`total + factor * matrix[row, column : column + LANES]`"""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = builder.load(_address(context, builder, signature, arguments), align=4)
        factors = _VECTOR(ir.Undefined)
        for lane in range(LANES):
            factors = builder.insert_element(factors, arguments[3], ir.IntType(32)(lane))
        product = builder.fmul(factors, lanes, flags=["contract"])
        return builder.fadd(product, arguments[4], flags=["contract"])

    return _LANES(matrix, types.intp, types.intp, types.float32, total), emit


@_instruction
def _store(_: Any, matrix: Any, row: Any, column: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=4)

    return types.void(matrix, types.intp, types.intp, lanes), emit


@inlined
def multiply(left: Floats, right: Floats, product: Floats, depth: int, columns: int) -> None:
    """`product[:ROWS, :columns] = left[:ROWS, :depth] @ right[:depth, :columns]`

    Nothing is checked, and `columns` is rounded up to whole lanes: the arrays must have that room.
    """
    for column in range(0, columns, LANES):
        a = b = c = d = e = f = g = h = _zeros()
        for step in range(depth):
            a = _add_scaled(right, step, column, left[0, step], a)
            b = _add_scaled(right, step, column, left[1, step], b)
            c = _add_scaled(right, step, column, left[2, step], c)
            d = _add_scaled(right, step, column, left[3, step], d)
            e = _add_scaled(right, step, column, left[4, step], e)
            f = _add_scaled(right, step, column, left[5, step], f)
            g = _add_scaled(right, step, column, left[6, step], g)
            h = _add_scaled(right, step, column, left[7, step], h)
        for row, lanes in enumerate((a, b, c, d, e, f, g, h)):
            _store(product, row, column, lanes)
