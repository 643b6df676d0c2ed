// Merges the partial results of a CPU's threads, always in the same order.
#pragma once

#include "kernels/pass/pass.h"

namespace gridloom {

// Ends a thread's part of a pass.
template <class Pass>
GRIDLOOM_INLINE void leave_totals(typename Pass::Totals& totals, const abi::Header& header) {
  each<Pass::fields>([&]<int I>(Number<I>) {
    using F = typename Pass::template FieldAt<I>;
    if constexpr (F::accumulates) F::within(header.partials) = get<I>(totals);
    if constexpr (requires { get<I>(totals).flush(); }) get<I>(totals).flush();
  });
}

template <class Pass>
void fold(const typename Pass::Arguments& arguments) {
  const abi::Header& header = arguments.header;
  enter(header);
  Pass::each_accumulator([&]<int I, class F>(Number<I>, F) {
    typename F::Total total{};
    for (int i = 0; i < header.partial_count; ++i) {
      total.merge(F::within(header.partials + Int{i} * Pass::partial_size));
    }
    F::deliver(total, header, arguments.words);
  });
}

}  // namespace gridloom
