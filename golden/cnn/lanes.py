"""Loops that work on 16 cells at once, in fewer instructions than numba's own vectors take.

A loop's body is plain Python. It is run once, on `Traced` values, and each operation emits code.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.lib.mixins import NDArrayOperatorsMixin

# A loop may run over its end by fewer cells than this, so its arrays need as many spare.
LANES = 16
_WORD = ir.IntType(32)
_INSTRUCTIONS = {
    np.add: "add",
    np.subtract: "sub",
    np.multiply: "mul",
    np.left_shift: "shl",
    np.right_shift: "ashr",
    np.bitwise_and: "and_",
    np.bitwise_or: "or_",
    np.invert: "not_",
    np.negative: "neg",
}
_COMPARISONS = {np.less: "<", np.less_equal: "<=", np.greater: ">", np.greater_equal: ">="}
_CHOICES = {np.minimum: "<", np.maximum: ">"}


def shuffled(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_WORD, len(order))(order))


def repeated(builder: Any, values: list[Any]) -> Any:
    """Lanes that hold `values`, over and over."""
    vector = ir.VectorType(values[0].type, len(values))(None)
    for n, value in enumerate(values):
        vector = builder.insert_element(vector, value, _WORD(n))
    return shuffled(builder, vector, vector, [n % len(values) for n in range(LANES)])


class Traced(NDArrayOperatorsMixin):
    """A signed integer or a truth, or one in each lane. Types combine as they do in NumPy."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value
        self.in_lanes = isinstance(value.type, ir.VectorType)
        self.bits: int = (value.type.element if self.in_lanes else value.type).width

    def _as(self, bits: int, in_lanes: bool) -> Any:
        builder, kind = self.builder, ir.IntType(bits)
        widen = builder.zext if self.bits == 1 else builder.sext
        resize = builder.trunc if bits < self.bits else widen
        value = resize(self.value, ir.VectorType(kind, LANES) if self.in_lanes else kind)
        return repeated(builder, [value]) if in_lanes and not self.in_lanes else value

    def astype(self, dtype: Any) -> "Traced":
        return Traced(self.builder, self._as(np.iinfo(dtype).bits, self.in_lanes))

    def __array_ufunc__(self, ufunc: Any, _method: str, *inputs: Any, **_options: Any) -> Any:
        if ufunc is np.absolute:
            return self.__array_ufunc__(np.maximum, "__call__", self, -self)
        builder, traced = self.builder, [one for one in inputs if isinstance(one, Traced)]
        bits, in_lanes = max(one.bits for one in traced), any(one.in_lanes for one in traced)
        constant = ir.IntType(bits)
        operands = (x if isinstance(x, Traced) else Traced(builder, constant(x)) for x in inputs)
        values = [operand._as(bits, in_lanes) for operand in operands]
        if ufunc in _COMPARISONS:
            return Traced(builder, builder.icmp_signed(_COMPARISONS[ufunc], *values))
        if ufunc in _CHOICES:
            first = builder.icmp_signed(_CHOICES[ufunc], *values)
            return Traced(builder, builder.select(first, *values))
        return Traced(builder, getattr(builder, _INSTRUCTIONS[ufunc])(*values))


class Plane:
    """A flat array of signed integers. An index stands for `LANES` cells from there on."""

    def __init__(self, context: Any, builder: Any, kind: Any, array: Any) -> None:
        self.context, self.builder, self._bits = context, builder, kind.dtype.bitwidth
        self._cells = context.make_array(kind)(context, builder, array).data

    def _pointer(self, index: Traced) -> Any:
        lanes = ir.VectorType(ir.IntType(self._bits), LANES)
        return self.builder.bitcast(
            self.builder.gep(self._cells, [index.value]), lanes.as_pointer()
        )

    def __getitem__(self, index: Traced) -> Traced:
        return Traced(self.builder, self.builder.load(self._pointer(index), align=self._bits // 8))

    def __setitem__(self, index: Traced, lanes: Traced) -> None:
        self.builder.store(lanes._as(self._bits, True), self._pointer(index), self._bits // 8)


def _traced(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.Array):
        return Plane(context, builder, kind, value)
    if not isinstance(kind, types.BaseTuple):
        return Traced(builder, value)
    members = zip(kind, cgutils.unpack_tuple(builder, value), strict=True)
    parts = [_traced(context, builder, *member) for member in members]
    return kind.instance_class(*parts) if isinstance(kind, types.BaseNamedTuple) else parts


def in_lanes(body: Callable[..., Any]) -> Any:
    """For compiled code, `loop(first, last, arguments)`, which calls `body(n, *arguments)`.

    n goes up from `first` by `LANES`. The loop gives the OR of all the 32-bit lanes returned.
    """

    def loop(_typing: Any, first: Any, last: Any, arguments: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            start, stop, words = values[0], values[1], ir.VectorType(_WORD, LANES)
            given = _traced(context, builder, arguments, values[2])
            found = cgutils.alloca_once_value(builder, words(None))
            with cgutils.for_range_slice(builder, start, stop, start.type(LANES)) as (n, _):
                if (flags := body(Traced(builder, n), *given)) is not None:
                    builder.store(builder.or_(builder.load(found), flags.value), found)
            kind, name = ir.FunctionType(_WORD, [words]), f"llvm.vector.reduce.or.v{LANES}i32"
            reduce = cgutils.get_or_insert_function(builder.module, kind, name)
            return builder.call(reduce, [builder.load(found)])

        return types.int32(types.intp, types.intp, arguments), generate

    return intrinsic(loop)
