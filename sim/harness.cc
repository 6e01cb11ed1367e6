// The clock loop around any cellsom.hdl.core.Core, with a model of the memory behind its port.
#include <cstdlib>
#include <cstring>
#include <random>

#include "design.cc"
#include "signals.cc"

namespace {

template <class Port> constexpr size_t words(Port &) { return (Port::bits + 31) / 32; }

struct Harness {
  cxxrtl_design::p_top top;
  Clock clock{top};
  std::minstd_rand random;
  uint32_t stall_below = 0, sink_stall_below = 0;
  uint64_t waits[4] = {};  // as `conditions.WAITS`
  uint64_t cycles = 0;
  // The streams: what is left to send and to receive.
  const uint32_t *send = nullptr;
  uint32_t *receive = nullptr;
  uint64_t to_send = 0, to_receive = 0;
  bool offered = false, busy = false;
  uint32_t r_data = 0;
  // The memory.
  uint32_t *memory = nullptr;
  const uint32_t *lane_bits = nullptr;
  int wait_states = -1, waiting = 0;
  bool writes_turn = false;

  bool stall() { return stall_below && random() < stall_below; }

#ifdef HAS_MEMORY
  void offer_memory() {
    bool free = waiting == 0, single = wait_states >= 0;
    // One port serves whoever waits; a write that was refused gets the next turn.
    set(top.p_memory____read____ready, free && !(single && writes_turn) && !stall());
    set(top.p_memory____write____ready, free && !(single && !writes_turn) && !stall());
  }

  void serve_memory(uint32_t *answer, bool &answered) {
    const size_t n = words(top.p_memory____write__data);
    bool wants_read = get(top.p_memory____read____valid);
    bool wants_write = get(top.p_memory____write____valid);
    bool reads = wants_read && drive(top.p_memory____read____ready).data[0];
    bool writes = wants_write && drive(top.p_memory____write____ready).data[0];
    waits[3] += (wants_read && !reads) || (wants_write && !writes);
    if (reads) memcpy(answer, memory + n * get(top.p_memory____read____payload), 4 * n);
    if (writes) {
      uint32_t *word = memory + n * get(top.p_memory____write____payload);
      auto &mask = now(top.p_memory____write__mask);
      auto &data = now(top.p_memory____write__data);
      for (size_t lane = 0; lane < mask.bits; lane++)
        if (mask.data[lane / 32] >> lane % 32 & 1)
          for (size_t k = 0; k < n; k++) word[k] ^= (word[k] ^ data.data[k]) & lane_bits[lane * n + k];
    }
    if (waiting) waiting--;
    if ((reads || writes) && wait_states > 0) waiting = wait_states;
    writes_turn = wants_write && !(writes && wants_read);
    owed |= reads;
    answered = owed && waiting == 0;
    owed &= !answered;
  }
  bool owed = false;
  decltype(top.p_memory____write__data) answer;
#endif

  // One rising edge. Returns whether a word crossed a stream.
  bool tick() {
    offered = to_send && (offered || !stall());
    bool ready = to_receive && !stall() && !(sink_stall_below && random() < sink_stall_below);
    set(top.p_i____valid, offered);
    if (offered) memcpy(drive(top.p_i____payload).data, send, 4 * words(top.p_i____payload));
    set(top.p_o____ready, ready);
#ifdef HAS_MEMORY
    offer_memory();
#endif
    clock.before_edge();
    bool sent = offered && get(top.p_i____ready), received = ready && get(top.p_o____valid);
    waits[0] += to_send && !offered && get(top.p_i____ready);
    waits[1] += offered && !sent;
    waits[2] += to_receive && !ready && get(top.p_o____valid);
    if (sent) send += words(top.p_i____payload), to_send--, offered = false;
    if (received) {
      memcpy(receive, now(top.p_o____payload).data, 4 * words(top.p_o____payload));
      receive += words(top.p_o____payload), to_receive--;
    }
    busy = get(top.p_busy);
    r_data = get(top.p_bus____r__data);
#ifdef HAS_MEMORY
    bool answered;
    serve_memory(now(answer).data, answered);
#endif
    clock.after_edge();
#ifdef HAS_MEMORY
    set(top.p_memory____data____valid, answered);
    if (answered) drive(top.p_memory____data____payload) = now(answer);
#endif
    cycles++;
    return sent || received;
  }
};

}  // namespace

EXPORT Harness *create(uint32_t *memory, const uint32_t *lane_bits) {
  auto *h = new Harness;
  h->memory = memory, h->lane_bits = lane_bits;
  return h;
}

EXPORT void set_conditions(Harness *h, int wait_states, double stalls, double sink_stalls,
                           uint32_t seed) {
  h->wait_states = wait_states;
  h->random.seed(seed + 1);
  h->stall_below = stalls * h->random.max(), h->sink_stall_below = sink_stalls * h->random.max();
}

// The memory is reset with the core: it keeps its words, and forgets what it owes.
EXPORT void reset(Harness *h) {
  set(h->top.p_rst, 1);
  h->tick();
  set(h->top.p_rst, 0);
#ifdef HAS_MEMORY
  h->owed = false, h->waiting = 0;
  set(h->top.p_memory____data____valid, 0);
#endif
}

EXPORT uint64_t waits(Harness *h, int kind) { return h->waits[kind]; }

#ifdef HAS_FAULTS
EXPORT void select_fault(Harness *h, uint32_t number) { set(h->top.p_fault, number); }
#endif

EXPORT void destroy(Harness *h) { delete h; }

EXPORT int one_pass(Harness *h) { return h->clock.one_pass; }

EXPORT uint64_t cycles(Harness *h) { return h->cycles; }

EXPORT void bus_write(Harness *h, uint32_t address, const uint32_t *data, uint64_t count) {
  set(h->top.p_bus____w__en, 1);
  for (uint64_t n = 0; n < count; n++) {
    set(h->top.p_bus____addr, address + n);
    set(h->top.p_bus____w__data, data[n]);
    h->tick();
  }
  set(h->top.p_bus____w__en, 0);
  for (int n = 0; n < READ_LATENCY; n++) h->tick();
}

EXPORT void bus_read(Harness *h, uint32_t address, uint32_t *data, uint64_t count) {
  for (uint64_t n = 0; n < count + READ_LATENCY; n++) {
    if (n < count) set(h->top.p_bus____addr, address + n);
    h->tick();
    if (n >= READ_LATENCY) data[n - READ_LATENCY] = h->r_data;
  }
}

EXPORT void begin_exchange(Harness *h, const uint32_t *send, uint64_t to_send, uint32_t *receive,
                           uint64_t to_receive) {
  h->send = send, h->to_send = to_send, h->receive = receive, h->to_receive = to_receive;
}

// Returns 1 when the exchange is over, 0 after `clocks`, and -1 if the core is stuck.
EXPORT int continue_exchange(Harness *h, uint64_t clocks) {
  for (uint64_t idle = 0; h->to_send || h->to_receive;) {
    idle = h->tick() || h->busy ? 0 : idle + 1;
    if (idle == STUCK_CLOCKS) return -1;
    if (clocks) clocks--;
    if (!clocks && !idle) return 0;
  }
  return 1;
}

EXPORT int wait_idle(Harness *h, uint64_t clocks) {
  do h->tick();
  while (h->busy && --clocks);
  return !h->busy;
}
