"""The scans of the frame that make up each command."""

from typing import Any

from amaranth.hdl import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from cellsom.hdl.cnn.block.stepper import Stepper
from cellsom.hdl.cnn.registers import Command

# For what follows from a task to settle, and for a scan's last cell to be written or scored.
_PAUSE_CLOCKS = 10


class Sequencer(wiring.Component):
    """Carries out an `order`, as scans that each last from `begin` until they are not `moving`.

    The `task` of a scan is its command, but that LOAD_INPUT goes on to RESTART. RUN first makes
    the control term, and is `controlling`; then it scans for each sweep of the `stepper`. Before
    either, the chain has `load_clocks` to take in B or A.
    """

    order: Any
    ordered: Any
    moving: Any
    task: Any
    controlling: Any
    begin: Any
    busy: Any

    def __init__(self, stepper: Stepper, load_clocks: int) -> None:
        self._stepper, self._load_clocks = stepper, load_clocks
        inputs = {"order": In(range(len(Command))), "ordered": In(1), "moving": In(1)}
        outputs = {name: Out(1) for name in ("controlling", "begin", "busy")}
        super().__init__({**inputs, "task": Out(range(len(Command))), **outputs})

    def elaborate(self, platform: object) -> Module:
        m, stepper = Module(), self._stepper
        waited, waits = Signal(range(self._load_clocks + 2)), Signal()
        paused, loaded = Signal(), Signal()
        m.d.sync += [waited.eq(0), paused.eq(0), loaded.eq(0), self.begin.eq(0)]
        with m.If(waits):
            m.d.sync += waited.eq(waited + 1)
            m.d.sync += [paused.eq(waited == _PAUSE_CLOCKS), loaded.eq(waited == self._load_clocks)]
        runs = self.task == Command.RUN
        scans = [command for command in Command if command not in (Command.STOP, Command.RUN_ONCE)]

        with m.FSM() as fsm:
            with m.State("IDLE"), m.If(self.ordered & self.order.matches(*scans)):
                m.d.sync += [
                    self.task.eq(self.order),
                    self.controlling.eq(self.order == Command.RUN),
                ]
                m.next = "PREPARE"
            with m.State("PREPARE"):
                m.d.comb += waits.eq(1)
                with m.If(loaded & ~self.controlling):
                    m.d.comb += stepper.begin.eq(1)
                    m.next = "PASS"
                with m.Elif(loaded | (paused & ~runs)):
                    m.d.sync += self.begin.eq(1)
                    m.next = "SCAN"
            with m.State("PASS"):
                with m.If(stepper.sweep):
                    m.d.sync += self.begin.eq(1)
                    m.next = "SCAN"
                with m.Elif(~stepper.busy):
                    m.next = "IDLE"
            with m.State("SCAN"), m.If(~self.begin & ~self.moving):
                m.d.comb += stepper.note.eq(1)
                m.next = "DRAIN"
            with m.State("DRAIN"):
                m.d.comb += waits.eq(~paused)
                with m.If(paused & self.controlling):
                    m.d.sync += self.controlling.eq(0)
                    m.next = "PREPARE"
                with m.Elif(paused & runs):
                    m.d.comb += stepper.swept.eq(1)
                    m.next = "PASS"
                with m.Elif(paused & (self.task == Command.LOAD_INPUT)):
                    m.d.sync += self.task.eq(Command.RESTART)
                    m.next = "PREPARE"
                with m.Elif(paused):
                    m.next = "IDLE"
        m.d.comb += self.busy.eq(~fsm.ongoing("IDLE"))
        return m
