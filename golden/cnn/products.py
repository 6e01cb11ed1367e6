"""A matrix times the windows of a plane, for a loop in lanes."""

from itertools import product
from math import isqrt
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from cellsom.golden.cnn.lanes import LANES, Plane, Traced, repeated, shuffled

Rows = list[list[Traced]]


def _by_taps(rows: Rows, plane: Plane, starts: list[Traced], dtype: Any) -> Any:
    places = product(range(len(rows)), repeat=2)
    return sum(rows[i][j].astype(dtype) * plane[starts[i] + j] for i, j in places)


def _by_pairs(rows: Rows, plane: Plane, starts: list[Traced], dtype: Any) -> Any:
    """AVX2 multiplies and adds pairs of neighbours: once for the even windows, once for the odd."""
    builder, zero = plane.builder, ir.IntType(16)(0)
    shorts, words = ir.VectorType(zero.type, LANES), ir.VectorType(ir.IntType(32), LANES // 2)
    signature = ir.FunctionType(words, [shorts, shorts])
    pairs = cgutils.get_or_insert_function(builder.module, signature, "llvm.x86.avx2.pmadd.wd")
    totals = [ir.VectorType(ir.IntType(np.iinfo(dtype).bits), LANES // 2)(None)] * 2
    for row, start in zip(rows, starts, strict=True):
        weights = [zero, *(weight.value for weight in row), zero]
        for j, odd in product(range(0, len(row), 2), range(2)):
            pair = repeated(builder, weights[j + 1 - odd :][:2])
            both = builder.call(pairs, [pair, plane[start + j].value])
            totals[odd] = builder.add(totals[odd], builder.sext(both, totals[odd].type))
    order = [n // 2 + n % 2 * LANES // 2 for n in range(LANES)]
    return Traced(builder, shuffled(builder, totals[0], totals[1], order))


def window_products(matrix: list[Traced], plane: Plane, centre: Traced, stride: Traced) -> Any:
    """For a flat `matrix`, both of 16 bits. Only a 3×3 sum fits in 32."""
    side, (*_, features) = isqrt(len(matrix)), plane.context.codegen().magic_tuple()
    rows = [matrix[n : n + side] for n in range(0, len(matrix), side)]
    starts = [centre + stride * (i - side // 2) - side // 2 for i in range(side)]
    method = _by_pairs if "+avx2" in features.split(",") else _by_taps
    return method(rows, plane, starts, np.int32 if side == 3 else np.int64)
