// What every harness needs to drive a CXXRTL design.

#include <vector>

#define EXPORT extern "C" __attribute__((visibility("default")))

// A port is a `wire` if a register drives it, and a `value` otherwise.
template <size_t Bits> value<Bits> &now(value<Bits> &port) { return port; }
template <size_t Bits> value<Bits> &now(wire<Bits> &port) { return port.curr; }
template <size_t Bits> value<Bits> &drive(value<Bits> &port) { return port; }
template <size_t Bits> value<Bits> &drive(wire<Bits> &port) { return port.next; }
template <class Port> uint32_t get(Port &port) { return now(port).data[0]; }
template <class Port> void set(Port &port, uint32_t word) { drive(port).data[0] = word; }

// The design's clock. REGISTERS(EACH) and MEMORIES(EACH) name all that an edge changes.
struct Clock {
  cxxrtl_design::p_top &top;
  // Whether one evaluation gives both the outputs before an edge and the registers after it.
  bool one_pass;
  // A loop over these is far quicker than CXXRTL's own commit, which outgrows a processor's cache.
  std::vector<std::pair<uint32_t *, const uint32_t *>> words;

  explicit Clock(cxxrtl_design::p_top &top) : top(top), one_pass(top.eval()) {
#define LIST(name) list(top.name.curr.data, top.name.next.data, sizeof top.name.curr.data / 4);
    REGISTERS(LIST)
    top.step();
  }

  __attribute__((noinline)) void list(uint32_t *now, const uint32_t *next, size_t count) {
    for (size_t n = 0; n < count; n++) words.emplace_back(now + n, next + n);
  }

  void before_edge() {
    set(top.p_clk, one_pass);
    if (!one_pass) return void(top.step());
    top.prev_p_clk.data[0] = 0;
    top.eval();
  }

  void after_edge() {
    set(top.p_clk, 1);
    if (!one_pass) return void(top.step());
    for (auto [now, next] : words) *now = *next;
#define COMMIT(name) { cxxrtl::observer nobody; top.name.commit(nobody); }
    MEMORIES(COMMIT)
  }
};
