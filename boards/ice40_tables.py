"""Full-rate CNN stages for the iCE40 UltraPlus: four multipliers each, and tables in block RAM."""

from typing import Any, NamedTuple

from amaranth.hdl import Cat, Module, Mux, Signal, signed
from amaranth.lib import data

from cellsom.boards.ice40_parts import MULTIPLY_CLOCKS, mac16
from cellsom.hdl.cnn.parts import Operands, Parts, Products
from cellsom.hdl.pipeline import adder_tree, delayed, ram_ports, tree_latency

_MULTIPLIERS = 4
# A block RAM.
_ADDRESS_BITS, _ENTRY = 8, signed(16)
# From counting an entry until it is on the feed.
_FEED_CLOCKS = 5


class TapBit(NamedTuple):
    tap: int
    bit: int


def share_out(operands: Operands) -> list[list[TapBit]]:
    """For each table, the bits that address it: as many as its entries have room for."""
    tabled, room = range(_MULTIPLIERS, operands.number), _ENTRY.width - operands.coefficient.width
    tables: list[list[TapBit]] = [[]]
    for new in (TapBit(tap, bit) for bit in range(operands.tap.width) for tap in tabled):
        wider = [*tables[-1], new]
        # A sign bit weighs negatively, and the lowest coefficient has no negative.
        weight = sum(1 << bit - wider[0].bit for _, bit in wider)
        weight += new.bit == operands.tap.width - 1
        if len(wider) > _ADDRESS_BITS or weight > 1 << room:
            tables.append([])
        tables[-1].append(new)
    return tables


class TabledProducts(Products):
    """Bits of the taps that have no multiplier address tables of sums of their coefficients.

    The entries come round for ever on the first stage's feed, so nothing has to notice a new
    template. They are in Gray order, where each is the last one plus or minus one term.
    """

    def __init__(self, operands: Operands, previous: Products | None) -> None:
        super().__init__(operands)
        self._tables = share_out(operands)
        self._previous = previous if isinstance(previous, TabledProducts) else None
        pairs = -(-len(self._tables) // 2)
        self.latency = MULTIPLY_CLOCKS + tree_latency(pairs + 1 + _MULTIPLIERS)
        self._slot = data.StructLayout({"turn": _ADDRESS_BITS, "table": range(len(self._tables))})
        # A table that is under way when a coefficient changes is right only the next time round.
        self.load_clocks = (1 << self._slot.size) + (1 << _ADDRESS_BITS) + _FEED_CLOCKS
        self.feed: tuple[Any, Any, Any] = (
            self._previous.feed
            if self._previous
            else (Signal(len(self._tables)), Signal(_ADDRESS_BITS), Signal(_ENTRY, reset_less=True))
        )

    def _term(self, m: Module, slot: Any) -> tuple[Any, Any]:
        """Four clocks later, what `slot` adds to the entry before it, and a carry to add too."""
        flips, falls = Signal(range(_ADDRESS_BITS), reset_less=True), Signal(reset_less=True)
        for place in reversed(range(_ADDRESS_BITS)):
            with m.If(slot.turn[place]):
                m.d.sync += [flips.eq(place), falls.eq(slot.turn >> place + 1)]
        layout = {"tap": range(self.operands.number - _MULTIPLIERS), "shift": 2, "sign": 1}
        use: Any = Signal(data.StructLayout(layout), reset_less=True)
        table, sign_bit = delayed(m, slot.table), self.operands.tap.width - 1
        m.d.sync += use.eq(0)
        with m.Switch(Cat(flips, table)):
            for number, bits in enumerate(self._tables):
                for place, (tap, bit) in enumerate(bits):
                    with m.Case(number << len(flips) | place):
                        m.d.sync += [use.tap.eq(tap - _MULTIPLIERS), use.sign.eq(bit == sign_bit)]
                        m.d.sync += use.shift.eq(bit - bits[0].bit)
        tabled = Cat(self.coefficients[_MULTIPLIERS:])
        coefficient = delayed(m, tabled.word_select(use.tap, self.operands.coefficient.width))
        negative = delayed(m, use.sign ^ delayed(m, falls))
        shifted = (coefficient.as_signed() << delayed(m, use.shift)) ^ negative.as_signed()
        return delayed(m, shifted), delayed(m, negative)

    def _make_feed(self, m: Module) -> None:
        due, address, entry = self.feed
        # A second counter is smaller than delays of the first.
        ahead, slot = (
            Signal(self._slot.size, init=init, reset_less=True) for init in (_FEED_CLOCKS - 1, 0)
        )
        m.d.sync += [ahead.eq(ahead + 1), slot.eq(slot + 1)]
        term, carry = self._term(m, self._slot(ahead))
        turn, table = self._slot(slot).turn, self._slot(slot).table
        m.d.sync += [
            entry.eq(Mux(turn == 0, 0, entry + term + carry)),
            address.eq(turn ^ turn >> 1),
            due.eq(Cat(table == number for number in range(len(due)))),
        ]

    def elaborate(self, platform: object) -> Module:
        m, (due, address, entry) = Module(), self.feed
        if not self._previous:
            self._make_feed(m)
        sums = []
        for number, bits in enumerate(self._tables):
            read, write = ram_ports(m, f"table{number}", _ENTRY, 1 << _ADDRESS_BITS)
            m.d.comb += [
                read.addr.eq(Cat(self.taps[tap][bit] for tap, bit in bits)),
                write.addr.eq(address),
                write.data.eq(entry),
                # A word that is read as it is written is wrong, even if it does not change.
                write.en.eq(due[number] & ~self.valid),
            ]
            sums.append(read.data.shift_left(bits[0].bit))
        terms = [sum(sums[n + 1 : n + 2], sums[n]) for n in range(0, len(sums), 2)]
        terms = [delayed(m, term, MULTIPLY_CLOCKS - 1) for term in terms]
        terms.append(delayed(m, self.addend, MULTIPLY_CLOCKS))
        pairs = zip(self.coefficients[:_MULTIPLIERS], self.taps, strict=False)
        terms += [mac16(m, coefficient, tap, platform) for coefficient, tap in pairs]
        m.d.comb += self.total.eq(adder_tree(m, terms))
        return m


class Ice40TableParts(Parts):
    """A UP5K has multipliers and block RAM for two 3×3 stages in the `lean` format."""

    slow_clock = True

    def products(self, operands: Operands, stage: int, previous: Products | None) -> Products:
        return TabledProducts(operands, previous)
