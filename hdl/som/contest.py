"""Lane sums, and the winner-takes-all over them."""

from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from cellsom.golden.som.map import COORDINATE_BITS
from cellsom.hdl.pipeline import adder_tree, delayed, tree_latency
from cellsom.hdl.som import layouts
from cellsom.hdl.som.config import SomConfig
from cellsom.hdl.som.layouts import Job

# An update that is ordered in clock 0 has its first word at the updaters in clock 8, and needs its
# mask in clock 10. The mask follows the winners by 3.
NOTICE = 7


class Contest(wiring.Component):
    """Finds two `winners` for each pass that senses, and raises `done` for one clock.

    They are the x and the y of a `projected` map; the best lanes with and without `label` when
    `refining`; and otherwise the first is the best of all. Among equals the smallest place XOR
    `tie` wins, with the tie's halves swapped for the second. `lanes` must describe the slice
    `asks` one clock later. Passes may follow one another with no gap. `soon` is high for a clock
    once `lanes` is free, and at most `NOTICE` clocks before `done`.
    """

    i: Any
    words: Any
    projected: Any
    refining: Any
    label: Any
    tie: Any
    asks: Any
    lanes: Any
    winners: Any
    soon: Any
    done: Any

    def __init__(self, config: SomConfig) -> None:
        self._config = config
        super().__init__(
            {
                "i": In(layouts.token(config)),
                "words": In(layouts.words(config, config.tuples_per_clock)),
                "projected": In(1),
                "refining": In(1),
                "label": In(config.label_bits),
                "tie": In(data.ArrayLayout(COORDINATE_BITS, 2)),
                "asks": Out(range(config.slices)),
                "lanes": In(data.ArrayLayout(layouts.lane(config), config.word_lanes)),
                "winners": Out(data.ArrayLayout(layouts.candidate(config), 2)),
                "soon": Out(1),
                "done": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, config = Module(), self._config
        # The token, as the adder trees finish with its words.
        at = layouts.later(
            m, self.i, tree_latency(max(1, config.tuples_per_clock // 2)), reset=True
        )
        sums = [self._half_sums(m, at, lane) for lane in range(config.word_lanes)]
        m.d.comb += self.asks.eq(at.slice)
        slice_ends = (at.job == Job.SENSE) & (at.step == config.steps - 1)
        latency = 2 + tree_latency(config.word_lanes)
        valid, last = (delayed(m, flag, latency, reset=True) for flag in (slice_ends, at.last))
        early = max(0, latency + 1 - NOTICE)
        m.d.comb += self.soon.eq(delayed(m, slice_ends & at.last, early, reset=True))
        first = Signal(init=1)
        m.d.sync += self.done.eq(valid & last)
        with m.If(valid):
            m.d.sync += first.eq(last)

        for side in range(2):
            ties = (self.tie[side ^ axis][: config.coordinate_bits] for axis in range(2))
            flip = delayed(m, ~Cat(ties))
            keys = []
            for n, halves in enumerate(sums):
                lane = self.lanes[n]
                key: Any = Signal(layouts.candidate(config))
                rivals = (lane.label != self.label) == side
                m.d.comb += [
                    key.place.eq(lane.place.as_value() ^ flip),
                    key.response.eq(halves[side] + Mux(self.projected, 0, halves[1 - side])),
                    key.real.eq(lane.used & (~self.refining | rivals)),
                ]
                keys.append(delayed(m, key.as_value()))
            while len(keys) > 1:
                pairs = (keys[n : n + 2] for n in range(0, len(keys), 2))
                keys = [delayed(m, Mux(pair[0] > pair[-1], pair[0], pair[-1])) for pair in pairs]
            best = Signal.like(keys[0], reset_less=True)
            with m.If(valid & (first | (keys[0] > best))):
                m.d.sync += best.eq(keys[0])
            m.d.comb += self.winners[side].eq(best ^ flip)
        return m

    def _half_sums(self, m: Module, at: Any, lane: int) -> list[Any]:
        """A lane's sums over each half of the tuples, in the clock after a slice's last step."""
        config = self._config
        banks = config.tuples_per_clock
        cells = [self.words[bank].word_select(lane, config.bits) for bank in range(banks)]
        if config.steps == 1:
            halves = cells[: banks // 2], cells[banks // 2 :]
            return [delayed(m, adder_tree(m, half))[: config.response_bits - 1] for half in halves]
        parts = [cells] if banks == 1 else [cells[::2], cells[1::2]]
        term = sum((adder_tree(m, part) for part in parts), Const(0, 0))
        top, running = (Signal(config.response_bits - 1, reset_less=True) for _ in range(2))
        with m.If(at.job == Job.SENSE):
            starts = at.step[:-1] == 0
            m.d.sync += running.eq(Mux(starts, 0, running) + term)
            with m.If(starts):
                m.d.sync += top.eq(running)
        return [top, running]
