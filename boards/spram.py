"""The iCE40 UltraPlus's four single-port RAMs, behind a core's memory port."""

from itertools import accumulate
from typing import Any

from amaranth.hdl import Cat, ClockSignal, Const, Instance, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from cellsom.golden.errors import InputError
from cellsom.hdl.core import Core, WithMemory
from cellsom.hdl.memory import MemorySignature, SinglePortRam
from cellsom.hdl.pipeline import delayed

BLOCKS = 4
ADDRESS_BITS, WORD_BITS, NIBBLE = (
    SinglePortRam.ADDRESS_BITS,
    SinglePortRam.WORD_BITS,
    SinglePortRam.NIBBLE,
)


class SpramBlock(SinglePortRam):
    """SB_SPRAM256KA; or with no platform, its twin."""

    def elaborate(self, platform: object) -> Any:
        if platform is None:
            return super().elaborate(platform)
        return Instance(
            "SB_SPRAM256KA",
            i_CLOCK=ClockSignal(),
            i_ADDRESS=self.address,
            i_DATAIN=self.data,
            i_MASKWREN=self.nibbles,
            i_WREN=self.write,
            i_CHIPSELECT=Const(1),
            i_STANDBY=Const(0),
            i_SLEEP=Const(0),
            i_POWEROFF=Const(1),
            o_DATAOUT=self.output,
        )


class Spram(wiring.Component):
    """One access a clock, a write before a read, and data a clock later.

    Each lane fills whole nibbles. Words of one or two nibbles share a word of the RAM.
    """

    port: Any

    def __init__(self, signature: MemorySignature) -> None:
        self._signature = signature
        self._nibbles = [-(-lane // NIBBLE) for lane in signature.lanes]
        self._width = sum(self._nibbles) * NIBBLE
        self._sharing = max(WORD_BITS // self._width, 1)
        self._columns = -(-self._width // WORD_BITS)
        self._rows = -(-signature.depth // (self._sharing << ADDRESS_BITS))
        if self._columns * self._rows > BLOCKS:
            raise InputError(
                f"the design cannot fit: {signature.depth:,} words of {sum(signature.lanes)} bits "
                f"need {self._columns * self._rows} SPRAMs, and the device has {BLOCKS}"
            )
        super().__init__({"port": In(signature)})

    def elaborate(self, platform: object) -> Module:
        m, port, signature = Module(), self.port, self._signature
        address = Mux(port.write.valid, port.write.payload, port.read.payload)
        share_bits = self._sharing.bit_length() - 1
        share, address = address[:share_bits], address[share_bits:]
        row, row_read = address[ADDRESS_BITS:], delayed(m, address[ADDRESS_BITS:])
        word, mask = Signal(self._width), Signal(self._width // NIBBLE)
        data, output = (Signal(self._columns * WORD_BITS) for _ in range(2))
        nibbles = Signal(len(data) // NIBBLE)
        answer = output.word_select(delayed(m, share), self._width)
        m.d.comb += data.eq(word.replicate(self._sharing))
        m.d.comb += nibbles.eq(Cat(Mux(share == n, mask, 0) for n in range(self._sharing)))
        firsts = accumulate(self._nibbles, initial=0)
        for lane, (bits, first) in enumerate(zip(signature.lane_bits, firsts, strict=False)):
            placed = slice(first * NIBBLE, first * NIBBLE + signature.lanes[lane])
            count = self._nibbles[lane]
            m.d.comb += word[placed].eq(port.write_data[bits])
            m.d.comb += mask[first : first + count].eq(port.write_mask[lane].replicate(count))
            m.d.comb += port.data.payload[bits].eq(answer[placed])
        for number in range(self._rows):
            blocks = [SpramBlock() for _ in range(self._columns)]
            for column, block in enumerate(blocks):
                m.submodules[f"block{number}_{column}"] = block
                m.d.comb += [
                    block.address.eq(address),
                    block.data.eq(data.word_select(column, WORD_BITS)),
                    block.nibbles.eq(nibbles.word_select(column, len(block.nibbles))),
                    block.write.eq(port.write.valid & (row == number)),
                ]
            with m.If((row_read == number) | (number == 0)):
                m.d.comb += output.eq(Cat(block.output for block in blocks))
        m.d.comb += [
            port.write.ready.eq(1),
            port.read.ready.eq(~port.write.valid),
            port.data.valid.eq(delayed(m, port.read.valid & port.read.ready, reset=True)),
        ]
        return m


def with_spram(core: Core) -> Core:
    return WithMemory(core, Spram)
