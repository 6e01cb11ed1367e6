// Verilator's model of `top`, in the shape that harness.cc expects of CXXRTL's.
// PORTS(IN, OUT) is defined before this file, and lists each port's two names and its width.
#include <algorithm>
#include <cstring>

#include "Vtop.h"
#include "verilated_cov.h"

template <size_t Bits> struct value {
  static constexpr size_t bits = Bits;
  uint32_t data[(Bits + 31) / 32] = {};
};
template <size_t Bits> struct wire { value<Bits> curr, next; };

#define REGISTERS(EACH)
#define MEMORIES(EACH)

namespace cxxrtl_design {

// Whatever the Verilog does not initialise starts at random, the same in every run.
struct Context : VerilatedContext {
  Context() { threads(1), randReset(2), randSeed(1); }
};

struct p_top {
  Context context;
  Vtop model{&context};
  value<1> prev_p_clk;
#define DECLARE(ours, theirs, width) value<width> ours;
  PORTS(DECLARE, DECLARE)

  // The model never settles a whole clock in one pass.
  bool eval() { return false; }

#define BYTES(ours, theirs) std::min(sizeof ours.data, sizeof model.theirs)
#define COPY_IN(ours, theirs, width) memcpy(&model.theirs, ours.data, BYTES(ours, theirs));
#define COPY_OUT(ours, theirs, width) memcpy(ours.data, &model.theirs, BYTES(ours, theirs));
#define IGNORE(ours, theirs, width)
  void step() {
    PORTS(COPY_IN, IGNORE)
    model.eval();
    PORTS(IGNORE, COPY_OUT)
  }
};

}  // namespace cxxrtl_design

// Of the core that this thread made last.
extern "C" __attribute__((visibility("default"))) void save_coverage(const char *path) {
  Verilated::threadContextp()->coveragep()->write(path);
}
