"""The arithmetic of one cell. NumPy runs these functions on arrays, and the kernel in its lanes.

So they have no branches. numba also inlines those that are `shared`.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import int32

from cellsom.golden.cnn.format import Format
from cellsom.golden.jit import shared


class Rule(NamedTuple):
    """The constants of a run. `holds` is 1 if A's centre is at most 1.0, and 0 otherwise."""

    one: int32
    state_min: int32
    state_max: int32
    guard_bits: int32
    fraction: int32
    shift: int32
    holds: int32

    @classmethod
    def of(cls, format: Format, shift: int, holds: bool) -> "Rule":
        top = 1 << format.state_bits - 1
        fields = format.one, -top, top - 1, format.guard_bits, format.coefficient_fraction
        return cls(*map(int32, (*fields, shift, holds)))


@shared
def changed(rule: Rule, shift: Any, holds: Any) -> Rule:
    """As `rule._replace`, which numba lacks."""
    one, state_min, state_max, guard_bits, fraction, _, _ = rule
    return Rule(one, state_min, state_max, guard_bits, fraction, int32(shift), int32(holds))


@shared
def clamp(value: Any, low: Any, high: Any) -> Any:
    return np.minimum(np.maximum(value, low), high)


@shared
def output(x: Any, rule: Rule) -> Any:
    """y = clip(x, −1, 1)."""
    return clamp(x, np.negative(rule.one), rule.one)  # numba's own minus widens to 64 bits


def rounded(products: Any, rule: Rule) -> Any:
    """A full-width sum of coefficients times outputs, to the nearest state; ties go up."""
    return (products + (1 << rule.fraction - 1) >> rule.fraction).astype(int32)


def control(products: Any, z: Any, bias: Any, rule: Rule) -> Any:
    """g = B∗u + z + bias, where `products` is B∗u with u as outputs, and `bias` is a pixel."""
    return rounded(products + z * rule.one, rule) + (bias << rule.guard_bits)


def target(products: Any, g: Any, rule: Rule) -> Any:
    """t = A∗y + g, clamped to the range of a state."""
    return clamp(rounded(products, rule) + g, rule.state_min, rule.state_max)


def euler_step(x: Any, t: Any, frozen: Any, rule: Rule) -> tuple[Any, Any]:
    """The next state, x + h·(t − x), and whether the cell was settled before this step."""
    gap = t - x
    # Without this dead band, rounding keeps most grey steady states cycling for ever.
    band = np.abs(t) < rule.one * rule.holds
    still = frozen | (np.abs(gap) <= band)
    saturated = (np.minimum(x, t) >= rule.one) | (np.maximum(x, t) <= -rule.one)
    # Rounding away from zero: otherwise x stalls short of its target.
    increment = gap + (gap > 0) * ((1 << rule.shift) - 1) >> rule.shift
    return x + ~still * increment, still | saturated


@shared
def error(x: Any, wanted: Any, rule: Rule) -> Any:
    """How far a cell's output is from the pixel `wanted`, in least bits of a state."""
    return np.abs(int32(output(x, rule) - (int32(wanted) << rule.guard_bits)))
