"""Learning on the chip: the random word, the masks, and the moving of counts."""

from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from cellsom.golden.som.lesson import Rule
from cellsom.golden.som.tuples import XORSHIFT
from cellsom.hdl.pipeline import delayed
from cellsom.hdl.som import layouts, store
from cellsom.hdl.som.config import SomConfig
from cellsom.hdl.som.layouts import Job
from cellsom.hdl.som.registers import UNIT


def xorshift(word: Any) -> Any:
    word = (word ^ word << XORSHIFT[0])[:32]
    word = word ^ word >> XORSHIFT[1]
    return (word ^ word << XORSHIFT[2])[:32]


class Masks(wiring.Component):
    """Says which `lanes` lie `inside` the mask around each of the two winners.

    `inside` follows `lanes` by one clock and `winners` by three. `wanted` follows `winners` by
    one, and is low if the window is to be left alone.
    """

    winners: Any
    goal: Any
    rule: Any
    projected: Any
    radius: Any
    margin: Any
    lanes: Any
    inside: Any
    wanted: Any

    def __init__(self, config: SomConfig) -> None:
        self._config = config
        super().__init__(
            {
                "winners": In(data.ArrayLayout(layouts.candidate(config), 2)),
                "goal": In(UNIT),
                "rule": In(2),
                "projected": In(1),
                "radius": In(UNIT["x"].width),
                "margin": In(UNIT["response"].width),
                "lanes": In(data.ArrayLayout(layouts.lane(config), config.word_lanes)),
                "inside": Out(data.ArrayLayout(config.word_lanes, 2)),
                "wanted": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, config = Module(), self._config
        friend, rival = self.winners[0], self.winners[1]
        close = friend.real & rival.real & (friend.response < rival.response + self.margin)
        m.d.sync += self.wanted.eq((self.rule != Rule.REFINE) | close)

        targets = [(self.goal.x, Mux(self.projected, 0, self.goal.y)), (self.goal.y, Const(0))]
        for side, (target_x, target_y) in enumerate(targets):
            centre = self.winners[side].place
            left, right = self._span(m, centre.x, target_x)
            top, bottom = self._span(m, centre.y, target_y)
            for n in range(config.word_lanes):
                lane = self.lanes[n]
                x, y = lane.place.x, lane.place.y
                within = (left <= x) & (x <= right) & (top <= y) & (y <= bottom)
                m.d.sync += self.inside[side][n].eq(lane.used & within)
        return m

    def _span(self, m: Module, winner: Any, target: Any) -> tuple[Any, Any]:
        bits = self._config.coordinate_bits
        target = target[:bits]
        half_way = (winner + target + (target > winner)) >> 1
        centre = delayed(m, Mux(self.rule == Rule.GUIDE, half_way, winner)[:bits])
        low, high = centre - self.radius, centre + self.radius
        return (
            delayed(m, Mux(low < 0, 0, low)[:bits]),
            delayed(m, Mux(high[bits:].any(), -1, high)[:bits]),
        )


class Updaters(wiring.Component):
    """Takes each addressed word and then its partner, moves counts, and writes both back.

    `inside` must describe a pair's slice two clocks after its first word. `pick` chooses the tuples
    that learn. A pair with nothing to move is not written, nor is a word that is its own partner.
    `done` is high with a pass's last write. `chosen` is each updater's word, one clock after `i`.
    """

    i: Any
    words: Any
    inside: Any
    projected: Any
    refining: Any
    one_bit: Any
    pick: Any
    pull_mask: Any
    push_mask: Any
    chosen: Any
    write: Any
    done: Any

    def __init__(self, config: SomConfig) -> None:
        self._config = config
        tuple_number = In(range(config.tuples))
        super().__init__(
            {
                "i": In(store.answer(config)),
                "words": In(layouts.words(config, config.tuples_per_clock)),
                "inside": In(data.ArrayLayout(config.word_lanes, 2)),
                **dict.fromkeys(["projected", "refining", "one_bit"], In(1)),
                **dict.fromkeys(["pick", "pull_mask", "push_mask"], tuple_number),
                "chosen": Out(layouts.words(config, config.updaters)),
                "write": Out(store.writes(config)),
                "done": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        stages = [self.i]
        for _ in range(3):
            stages.append(layouts.later(m, stages[-1], reset=True))
        ends = (stages[3].at.job == Job.UPDATE) & stages[3].at.last
        m.d.comb += self.done.eq(delayed(m, ends, reset=True))
        # The masks reach all over the chip, so they leave from registers of their own.
        friend, rival = self.inside[0], self.inside[1]
        masks = [Signal.like(friend, reset_less=True) for _ in range(3)]
        with m.If((stages[2].at.job == Job.UPDATE) & ~stages[2].at.beat[0]):
            m.d.sync += Cat(masks).eq(Cat(friend, Mux(self.projected, rival, friend), rival))
        for updater in range(self._config.updaters):
            self._updater(m, updater, stages, masks)
        return m

    def _updater(self, m: Module, updater: int, stages: list[Any], masks: list[Any]) -> None:
        """`masks` are those that pull each half of the tuples, and the one that pushes."""
        config = self._config
        banks = range(updater * config.turns, (updater + 1) * config.turns)
        word = delayed(m, layouts.pick([self.words[bank] for bank in banks], self.i.at.turn))
        m.d.comb += self.chosen[updater].eq(word)

        # Clock 1: gather the pair, and see what this tuple does.
        at, address = stages[1].at, stages[1].addresses[updater]
        pair = [Signal(config.word_bits, reset_less=True) for _ in range(2)]
        addresses = [Signal.like(address, reset_less=True) for _ in range(2)]
        for beat in range(2):
            with m.If((at.job == Job.UPDATE) & (at.beat[0] == beat)):
                m.d.sync += [pair[beat].eq(word), addresses[beat].eq(address)]
        number = Cat(at.turn, Const(updater, range(config.updaters)), at.step)
        distinct = address != addresses[0]
        pulls = delayed(m, distinct & ((number ^ self.pick) & self.pull_mask == 0))
        pushes = delayed(m, distinct & ((number ^ self.pick) & self.push_mask == 0) & self.refining)
        # Synthesis would merge the registers of a constant into one, for the whole chip.
        constant = config.steps == 1 and config.updaters > 1
        pulling = Mux(delayed(m, number[-1], int(not constant)), masks[1], masks[0])

        # Clock 2: move the counts.
        own, partner, moves = [], [], []
        for lane in range(config.word_lanes):
            mine, theirs = (word.word_select(lane, config.bits) for word in pair)
            pulled = pulls & pulling[lane]
            up = pulled & self._can_move(theirs, mine)
            # With a radius, refining's two masks can overlap; both moves at once would lose counts.
            down = pushes & masks[2][lane] & ~pulled & self._can_move(mine, theirs)
            own.append(_count(mine, up, down))
            partner.append(_count(theirs, down, up))
            moves.append(up | down)
        at = stages[2].at
        paired = (at.job == Job.UPDATE) & at.beat[0]
        moved = delayed(m, Cat(moves))

        # Clocks 3 and 4: write the addressed word, and then its partner.
        first = delayed(m, paired, reset=True)
        places = [delayed(m, layouts.word_address(at, addresses[n]), n + 1) for n in range(2)]
        words = delayed(m, Cat(own)), delayed(m, Cat(partner), 2)
        m.d.comb += [
            self.write.addresses[updater].eq(Mux(first, *places)),
            self.write.words[updater].eq(Mux(first, *words)),
        ]
        for turn, bank in enumerate(banks):
            writes = first & moved.any() & (stages[3].at.turn == turn)
            m.d.comb += self.write.banks[bank].eq(writes | delayed(m, writes, reset=True))

    def _can_move(self, giver: Any, taker: Any) -> Any:
        return giver.any() & ~Mux(self.one_bit, taker[0], taker.all())


def _count(cell: Any, up: Any, down: Any) -> Any:
    """`cell` + `up` − `down`, as plain gates: a carry chain would be larger."""
    if len(cell) == 1:
        return cell ^ (up | down)
    return cell ^ Cat(up | down, Mux(cell[0], up, down))
