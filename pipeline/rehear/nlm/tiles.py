"""The innermost loop of a matrix product, as LLVM vector code.

numba's own vectoriser keeps no tile of results in registers, and knows nothing of int8 dot products.
"""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import binding, ir
from numba.core import cgutils, types
from numba.extending import intrinsic

_CONFIG: Any = numba.config
_FEATURES = (
    _CONFIG.CPU_FEATURES if _CONFIG.CPU_FEATURES is not None else binding.get_host_cpu_features().flatten()
).split(",")
_LANES, _VECTORS = (16, 4) if "+avx512f" in _FEATURES else (8, 2)  # so that a tile fills the registers
_HAS_VNNI = ("+avx512vnni" if _LANES == 16 else "+avxvnni") in _FEATURES
HAS_INT8_DOT = _HAS_VNNI or ("+avx512bw" if _LANES == 16 else "+avx2") in _FEATURES
# Inputs become unsigned bytes around this one. Without VNNI, two products must add up within 16 bits.
ZERO = 128 if _HAS_VNNI else 64
ROWS, COLUMNS = 6 if _HAS_VNNI or _LANES == 16 else 5, _LANES * _VECTORS

_INT32, _FLOAT = ir.IntType(32), ir.FloatType()
_INTS, _FLOATS = ir.VectorType(_INT32, _LANES), ir.VectorType(_FLOAT, _LANES)
_BYTES, _SHORTS = ir.VectorType(ir.IntType(8), 4 * _LANES), ir.VectorType(ir.IntType(16), 2 * _LANES)
_PAIRWISE = {8: ("avx2.pmadd.ub.sw", "avx2.pmadd.wd"), 16: ("avx512.pmaddubs.w.512", "avx512.pmaddw.d.512")}


@intrinsic
def multiply_tile(context: Any, weights: Any, x: Any, sums: Any, rows: Any) -> tuple[Any, Callable]:
    """Set `sums` [ROWS, COLUMNS], in its first `rows` rows, to `x` times `weights` [steps, COLUMNS, group].

    A float `x` takes weights of any type, in groups of 1. A uint8 `x` takes int8 weights in groups of 4.
    """
    by_bytes = x.dtype == types.uint8

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        if by_bytes and not (HAS_INT8_DOT and weights.dtype == types.int8):
            return  # numba compiles this call, but it is never made
        arrays = [
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:3], values, strict=False)
        ]
        for count in range(1, ROWS + 1):
            with builder.if_then(builder.icmp_signed("==", values[3], values[3].type(count))):
                _generate_loop(builder, arrays, count, by_bytes)

    return types.void(weights, x, sums, rows), generate


def _generate_loop(builder: ir.IRBuilder, arrays: list[Any], rows: int, by_bytes: bool) -> None:
    weights, x, sums = arrays

    def address(array: Any, row: Any, kind: ir.Type, index: Any) -> Any:
        stride = builder.extract_value(array.strides, 0)
        row, index = (stride.type(each) if isinstance(each, int) else each for each in (row, index))
        return builder.gep(
            cgutils.pointer_add(builder, array.data, builder.mul(row, stride), kind.as_pointer()), [index]
        )

    total = _INTS if by_bytes else _FLOATS
    stored = _INTS if by_bytes else ir.VectorType(weights.data.type.pointee, _LANES)
    tile = [[cgutils.alloca_once_value(builder, total(None)) for _ in range(_VECTORS)] for _ in range(rows)]
    with cgutils.for_range(builder, builder.extract_value(weights.shape, 0)) as step:
        columns = [builder.load(address(weights, step.index, stored, v), align=1) for v in range(_VECTORS)]
        if stored != total:
            columns = [builder.sitofp(column, total) for column in columns]
        for row in range(rows):
            value = builder.load(address(x, row, total.element, step.index), align=1)
            spread = builder.shuffle_vector(
                builder.insert_element(total(None), value, _INT32(0)), total(None), _INTS(None)
            )
            for cell, column in zip(tile[row], columns, strict=True):
                builder.store(_multiply_add(builder, builder.load(cell), spread, column), cell)
    for row in range(rows):
        for vector, cell in enumerate(tile[row]):
            builder.store(builder.load(cell), address(sums, row, total, vector), align=1)


def _multiply_add(builder: ir.IRBuilder, total: Any, x: Any, weights: Any) -> Any:
    if total.type == _FLOATS:
        return builder.fadd(total, builder.fmul(x, weights, flags=["contract"]), flags=["contract"])

    def call(name: str, result: ir.Type, *arguments: Any) -> Any:
        kind = ir.FunctionType(result, [each.type for each in arguments])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.{name}"), arguments
        )

    # In each lane, four unsigned bytes times four signed ones.
    if _HAS_VNNI:
        return call(f"avx512.vpdpbusd.{32 * _LANES}", _INTS, total, x, weights)
    first, second = _PAIRWISE[_LANES]
    pairs = call(first, _SHORTS, builder.bitcast(x, _BYTES), builder.bitcast(weights, _BYTES))
    return builder.add(total, call(second, _INTS, pairs, _SHORTS([1] * _SHORTS.count)))
