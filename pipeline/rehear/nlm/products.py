"""Products with a matrix of int8, int16 or float32 weights, which has a scale for each output."""

from typing import NamedTuple

import numpy as np

from rehear.kernels import fast_kernel
from rehear.nlm.tiles import COLUMNS, HAS_INT8_DOT, ROWS, ZERO, multiply_tile


class Matrix(NamedTuple):
    """Outputs are padded to whole blocks, so results have `len(scale)` columns."""

    blocks: np.ndarray  # [blocks, inputs / group, COLUMNS, group]: in the order in which they are read
    scale: np.ndarray  # float32 [outputs]
    at_zero: np.ndarray  # int32 [outputs]: the sums for inputs that are all ZERO


def pack(weights: np.ndarray, scale: np.ndarray) -> Matrix:
    """`weights` is [outputs, inputs]."""
    group = 4 if HAS_INT8_DOT and weights.dtype == np.int8 else 1
    spare_outputs = (0, -len(weights) % COLUMNS)
    padded = np.pad(weights, [spare_outputs, (0, -weights.shape[1] % group)])
    order = (
        padded.view(f"u{group * padded.itemsize}").reshape(len(padded) // COLUMNS, COLUMNS, -1).swapaxes(1, 2)
    )
    spacious = np.empty(padded.nbytes + 64, np.uint8)  # a load across two cache lines takes twice as long
    blocks = spacious[-spacious.ctypes.data % 64 :][: padded.nbytes].view(order.dtype).reshape(order.shape)
    blocks[:] = order
    at_zero = ZERO * padded.sum(axis=1, dtype=np.int32) if group == 4 else np.zeros(len(padded), np.int32)
    return Matrix(
        blocks.view(weights.dtype).reshape(*order.shape, group), np.pad(scale, spare_outputs), at_zero
    )


@fast_kernel
def add_product(matrix: Matrix, x: np.ndarray, out: np.ndarray) -> None:
    """Add each row of `x`, times the matrix, to that row of `out`. Spare columns of `x` are ignored."""
    if matrix.blocks.shape[3] == 1:
        _add_tiles(matrix, x, np.ones(len(x), np.float32), np.empty((ROWS, COLUMNS), np.float32), out)
        return
    inputs = min(x.shape[1], 4 * matrix.blocks.shape[1])
    small, scale = np.zeros((len(x), 4 * matrix.blocks.shape[1]), np.uint8), np.empty(len(x), np.float32)
    for row in range(len(x)):
        values, target, largest = x[row], small[row], np.int32(1 << 23)
        bits = values.view(np.int32)  # sizes compare as their bits do, and integer maxima vectorise
        for index in range(inputs):
            largest = max(largest, np.int32(bits[index] & 0x7FFFFFFF))
        scale[row] = np.int32(largest).view(np.float32) / (ZERO - 1)
        factor = np.float32(1) / max(scale[row], np.float32(1e-30))
        for index in range(inputs):
            target[index] = np.int32(values[index] * factor + np.float32(ZERO + 0.5))
    _add_tiles(matrix, small, scale, np.empty((ROWS, COLUMNS), np.int32), out)


@fast_kernel
def _add_tiles(matrix: Matrix, x: np.ndarray, x_scale: np.ndarray, sums: np.ndarray, out: np.ndarray) -> None:
    blocks, scale, at_zero = matrix
    for block in range(len(blocks)):
        first = np.uint64(block * COLUMNS)
        for top in range(0, len(x), ROWS):
            rows = min(ROWS, len(x) - top)
            multiply_tile(blocks[block], x[top:], sums, rows)  # type: ignore[call-arg]
            for row in range(rows):
                factor, place = x_scale[top + row], np.uint64(top + row)
                for column in range(COLUMNS):
                    output = first + np.uint64(column)
                    out[place, output] += (
                        np.float32(sums[row, column] - at_zero[output]) * scale[output] * factor
                    )
