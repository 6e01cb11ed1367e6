"""What a scenario is given: a core behind a port, random numbers, and the plan's counters."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from cellsom.boards.port import Port, Words
from cellsom.golden.errors import ToolError
from cellsom.sim.conditions import Conditions

# Clocks that a small job may take, and more for each word of a large one.
_PATIENCE, _PATIENCE_A_WORD = 60_000, 200
# The chance of a stall on any port, the memory's wait states, and more stalls on the output.
_SURROUNDINGS = [(0.0, None, 0.0), (0.3, None, 0.0), (0.1, 1, 0.0), (0.0, 0, 0.85)]
# Too slow for every day. Only here does a core that takes a word in nine clocks wait for one.
_CRAWL = 0.85, None, 0.0
CRAWLING = len(_SURROUNDINGS)


class SimulatedPort(Port, Protocol):
    @property
    def cycles(self) -> int: ...

    def reset(self, conditions: Conditions) -> None: ...

    def waits(self) -> dict[str, int]: ...


@dataclass(frozen=True)
class Effort:
    """Each scenario runs `rounds` times. Only with `largest` do frames and maps grow huge."""

    seed: int = 0
    rounds: int = 1
    largest: bool = False


@dataclass
class Result:
    """`hits` counts points of the plan. Those `waived` are beyond this core, or this effort."""

    name: str
    failure: str | None = None
    clocks: int = 0
    seconds: float = 0.0
    hits: Counter[str] = field(default_factory=Counter)
    waived: set[str] = field(default_factory=set)


def assert_equal(got: Any, expected: Any, what: str) -> None:
    """Fail with the first difference. Unlike `assert`, it works under `python -O`."""
    if np.array_equal(got, expected):
        return
    if not isinstance(got, np.ndarray) or got.shape != np.shape(expected):
        raise AssertionError(f"{what} is {got} in the core, and {expected} in the model")
    wrong = np.argwhere(got != expected)
    at = tuple(wrong[0])
    raise AssertionError(
        f"{what} = {wrong[0].tolist()} is {got[at]} in the core, and {np.asarray(expected)[at]} "
        f"in the model; {len(wrong):,} of {got.size:,} differ"
    )


class Trial:
    """A `Port` for the drivers, which gives up on a core that stays busy."""

    def __init__(self, port: SimulatedPort, effort: Effort, result: Result) -> None:
        self._port, self._result, self.largest = port, result, effort.largest
        self.rng = np.random.default_rng([effort.seed, *result.name.encode()])
        self._words, self._overhead, self._busy_since = 0, 0, -1

    @property
    def _patience(self) -> int:
        return _PATIENCE + self._overhead + _PATIENCE_A_WORD * self._words

    @property
    def cycles(self) -> int:
        return self._port.cycles

    def hit(self, point: str, times: Any = 1) -> None:
        self._result.hits[point] += int(np.count_nonzero(times) if np.ndim(times) else times)

    def can(self, possible: object, *points: str) -> bool:
        """Whether it is `possible` to reach the `points`. If not, they are waived."""
        if not possible:
            self._result.waived.update(points)
        return bool(possible)

    def between(self, low: int, high: int) -> int:
        return int(self.rng.integers(low, high + 1))

    def allow(self, clocks: int) -> None:
        """From now on any job may take so many more `clocks`, however small it is."""
        self._overhead = clocks

    def reset(self, surroundings: int | None = None, words: int = 0) -> None:
        """Reset the core, ready for jobs of so many `words`. `surroundings` 0 never stall."""
        if surroundings is None:
            surroundings = self.between(0, len(_SURROUNDINGS) - 1)
        stalls, wait_states, sink_stalls = [*_SURROUNDINGS, _CRAWL][surroundings]
        self._words = words
        seed = self.between(0, 1 << 30)
        self._port.reset(Conditions(stalls, wait_states, seed, sink_stalls, self._patience))

    def shared_out(self, cases: Sequence[Any], words: int = 0) -> Iterator[Any]:
        """`cases`, shuffled, a share of them after a reset into each of the surroundings."""
        shares = np.array_split(self.rng.permutation(len(cases)), len(_SURROUNDINGS))
        for surroundings, share in enumerate(shares):
            self.reset(surroundings, words)
            yield [cases[n] for n in share]

    def pause(self, clocks: int) -> None:
        """Let about so many clocks pass."""
        for left in range(clocks, 0, -128):
            self._port.read(0, min(left, 128))

    def write(self, address: int, words: Sequence[int]) -> None:
        self._port.write(address, words)

    def read(self, address: int, count: int) -> list[int]:
        return self._port.read(address, count)

    def exchange(self, send: Words, receive: int) -> Words:
        return self._port.exchange(send, receive)

    def wait(self) -> bool:
        if self._busy_since < 0:
            self._busy_since = self.cycles
        if idle := self._port.wait():
            self._busy_since = -1
        elif self.cycles - self._busy_since > self._patience:
            raise ToolError(f"the core was still busy after {self._patience:,} clocks")
        return idle

    def idle(self) -> None:
        while not self.wait():
            pass

    def close(self) -> None:
        """The simulator outlives a trial."""


Scenario = Callable[[Trial], None]
