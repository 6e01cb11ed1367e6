"""The port behind which a core keeps its large memory, and on-chip RAM to put there."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from amaranth.hdl import Cat, Module, Mux
from amaranth.lib import stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from cellsom.hdl.pipeline import delayed, flow, ram_ports

# The usual block RAM: 2,048 words of 9 bits.
_BLOCK_ADDRESS_BITS, _BLOCK_WIDTH = 11, 9


class MemorySignature(wiring.Signature):
    """A memory of `depth` words, as its user sees it. A word is `lanes` of the given widths.

    `read` carries addresses, and `data` answers each in order, a clock or more later; `data`
    cannot be stalled. `write` carries addresses too, with `write_data` and a `write_mask` bit for
    each lane beside it. A read sees every write that was taken in an earlier clock.
    """

    def __init__(self, depth: int, lanes: Sequence[int]) -> None:
        self.depth, self.lanes = depth, tuple(lanes)
        super().__init__(
            {
                "read": Out(stream.Signature(range(max(depth, 2)))),
                "data": In(flow(sum(lanes))),
                "write": Out(stream.Signature(range(max(depth, 2)))),
                "write_data": Out(sum(lanes)),
                "write_mask": Out(len(lanes)),
            }
        )

    @property
    def lane_bits(self) -> list[slice]:
        ends = accumulate(self.lanes)
        return [slice(end - width, end) for end, width in zip(ends, self.lanes, strict=True)]


class OnChipMemory(wiring.Component):
    """Block RAM behind a memory port: a read and a write each clock, and data two clocks later.

    `contents` are its first words at power-up.
    """

    port: Any

    def __init__(self, signature: MemorySignature, contents: Sequence[int] = ()) -> None:
        self._signature, self._contents = signature, contents
        super().__init__({"port": In(signature)})

    def elaborate(self, platform: object) -> Module:
        m, port = Module(), self.port
        for lane, bits in enumerate(self._signature.lane_bits):
            init = [word % (1 << bits.stop) >> bits.start for word in self._contents]
            width, depth = bits.stop - bits.start, self._signature.depth
            read, write = ram_ports(m, f"lane{lane}", width, depth, init=init)
            m.d.comb += [
                read.addr.eq(port.read.payload),
                write.addr.eq(port.write.payload),
                write.data.eq(port.write_data[bits]),
                write.en.eq(port.write.valid & port.write_mask[lane]),
            ]
            m.d.sync += port.data.payload[bits].eq(read.data)
        m.d.comb += [
            port.read.ready.eq(1),
            port.write.ready.eq(1),
            port.data.valid.eq(delayed(m, port.read.valid, 2, reset=True)),
        ]
        return m


class ChainedMemory(wiring.Component):
    """As `OnChipMemory`, for one that spans the chip: no wire has to cross it in a clock.

    Accesses pass through up to eight banks in turn, and each adds a clock to the answer.
    """

    port: Any

    def __init__(self, signature: MemorySignature) -> None:
        self._signature = signature
        super().__init__({"port": In(signature)})

    def elaborate(self, platform: object) -> Module:
        m, port, signature = Module(), self.port, self._signature
        bank = 1 << max((signature.depth - 1).bit_length() - 3, 13)
        valids = Cat(port.read.valid, port.write.valid)
        answers: list[Any] = [0] * len(signature.lanes)
        access = port.read.payload, port.write.payload, port.write_data, port.write_mask
        for first in range(0, signature.depth, bank):
            # A piece's write enable has its own register, since it may be far from the others.
            writing, place, lanes = valids[1], access[1], access[3]
            valids = delayed(m, valids, reset=True)
            read, write, data, _ = access = tuple(delayed(m, part) for part in access)
            for lane, bits in enumerate(signature.lane_bits):
                # A block RAM is slow, so each has its own register before the choice among them.
                low = _BLOCK_ADDRESS_BITS + 2 * (signature.lanes[lane] < _BLOCK_WIDTH // 2)
                for start in range(first, min(first + bank, signature.depth), 1 << low):
                    piece = MemorySignature(1 << low, [signature.lanes[lane]])
                    m.submodules[f"from{start}_lane{lane}"] = ram = OnChipMemory(piece)
                    writes = writing & lanes[lane] & (place[low:] == start >> low)
                    m.d.comb += [
                        ram.port.read.valid.eq(read[low:] == start >> low),
                        ram.port.read.payload.eq(read),
                        ram.port.write.valid.eq(delayed(m, writes, reset=True)),
                        ram.port.write.payload.eq(write),
                        ram.port.write_data.eq(data[bits]),
                        ram.port.write_mask.eq(1),
                    ]
                    answers[lane] |= Mux(ram.port.data.valid, ram.port.data.payload, 0)
            answers = [delayed(m, answer) for answer in answers]
        m.d.comb += [
            port.read.ready.eq(1),
            port.write.ready.eq(1),
            port.data.valid.eq(delayed(m, valids[0], 3, reset=True)),
            port.data.payload.eq(Cat(answers)),
        ]
        return m


class SinglePortRam(wiring.Component):
    """Like the iCE40's SPRAM: `output` follows `address` by a clock, but not after a write."""

    ADDRESS_BITS, WORD_BITS, NIBBLE = 14, 16, 4
    address: Any
    data: Any
    nibbles: Any
    write: Any
    output: Any

    def __init__(self) -> None:
        bits = self.WORD_BITS
        members = {"address": In(self.ADDRESS_BITS), "data": In(bits), "write": In(1)}
        super().__init__({**members, "nibbles": In(bits // self.NIBBLE), "output": Out(bits)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        ram: Any = Memory(shape=self.WORD_BITS, depth=1 << self.ADDRESS_BITS, init=[])
        m.submodules.ram = ram
        read, write = ram.read_port(), ram.write_port(granularity=self.NIBBLE)
        m.d.comb += [
            read.addr.eq(self.address),
            write.addr.eq(self.address),
            # The real one powers up with any contents, so this one must not with zeros.
            write.data.eq(~self.data),
            write.en.eq(Mux(self.write, self.nibbles, 0)),
            self.output.eq(Mux(delayed(m, self.write), 0xA5A5, ~read.data)),
        ]
        return m
