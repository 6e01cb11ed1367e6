// A board's whole design, seen through its UART pins as a USB adapter sees it.
#include "design.cc"
#include "signals.cc"

namespace {

struct Board {
  cxxrtl_design::p_top top;
  Clock clock{top};
  // The adapter's receiver: clocks since a start bit began, or -1; and the bits so far.
  int since_start = -1;
  uint32_t bits = 0;
  // Clocks since a core was busy or a byte crossed either pin.
  uint64_t quiet = 0;
};

}  // namespace

EXPORT Board *create() {
  auto *b = new Board;
  set(b->top.p_rx, 1);
  return b;
}

EXPORT void destroy(Board *b) { delete b; }

EXPORT uint64_t quiet_clocks(Board *b) { return b->quiet; }

// Runs for the time of `slots` bytes, sending the `count` of `in` first. Returns how many came out.
EXPORT int run(Board *b, int divisor, const uint8_t *in, int count, int slots, uint8_t *out) {
  int received = 0;
  for (int slot = 0; slot < slots; slot++) {
    uint32_t levels = slot < count ? 1 << 9 | in[slot] << 1 : 0x3FF;
    for (int clock = 0; clock < 10 * divisor; clock++) {
      set(b->top.p_rx, levels >> clock / divisor & 1);
      b->clock.before_edge();
      bool level = get(b->top.p_tx), busy = get(b->top.p_busy);
      b->clock.after_edge();
      b->quiet = busy || !level || slot < count ? 0 : b->quiet + 1;
      if (b->since_start < 0 && level) continue;
      if (++b->since_start % divisor != divisor / 2) continue;
      b->bits = b->bits >> 1 | level << 9;
      if (b->since_start / divisor < 9) continue;
      out[received++] = b->bits >> 1;
      b->since_start = -1;
    }
  }
  return received;
}
