// One CPU thread's loop over a box of groups. The daemon makes the fibers.
#pragma once

#include "kernels/cpu/totals.h"
#include "kernels/pass/window.h"

namespace gridloom {

template <class Pass>
GRIDLOOM_INLINE void run_groups(const typename Pass::Arguments& arguments) {
  alignas(64) static thread_local char shared[Pass::shape.group_bytes + 1];
  const abi::Header& header = arguments.header;
  enter(header);
  running_shared = shared;
  struct State {
    const typename Pass::Arguments& arguments;
    typename Pass::Totals totals;
    Position<Pass::axes> group;
  } state{arguments};
  const auto counts = from_bytes<Position<Pass::axes>>(header.count);
  for (Int i = 0; i < volume(counts) && header.fault->kind == abi::FaultKind::none; ++i) {
    memset(shared, 0, sizeof shared);
    state.group = unflattened(i, counts);
    header.run_fibers(
        int(volume(Pass::block())), &state, [](void* given, int member) __attribute__((flatten)) {
          auto& [arguments, totals, group] = *static_cast<State*>(given);
          Pass::visit_in_group(arguments.header, arguments.words, totals, group, member);
        });
  }
  leave_totals<Pass>(state.totals, header);
}

}  // namespace gridloom

// NOLINTBEGIN(bugprone-macro-parentheses)
#define GRIDLOOM_ENTRIES(name, Pass)                                                              \
  GRIDLOOM_EXPORT void name(const Pass::Arguments* given) { gridloom::run_groups<Pass>(*given); } \
  GRIDLOOM_EXPORT void name##_fold(const Pass::Arguments* given) { gridloom::fold<Pass>(*given); }
// NOLINTEND(bugprone-macro-parentheses)
