// Reduces an expression along a point's own row, so that its values need no memory.
#pragma once

#include "kernels/algorithms/operators.h"

namespace gridloom::elementwise {

// `Rule` is one of those in algorithms/operators.h. The grouping depends on the length alone.
template <class Rule>
GRIDLOOM_INLINE auto along_row(long length, auto value_at) {
  using Total = typename Rule::Total;
  Total total{};
  long first = 0;
  const auto add = [&]<int N>(Number<N>, bool is_whole) GRIDLOOM_INLINED {
    typename Rule::Term terms[N];
#ifdef __CUDACC_RTC__
#pragma unroll
#endif
    for (int i = 0; i < N; ++i)
      terms[i] = is_whole || first + i < length ? Rule::term(value_at(first + i), first + i)
                                                : Total::neutral();
    total.add(terms);
    first += N;
  };
#ifndef __CUDACC_RTC__
  while (length - first >= 256) add(Number<256>{}, true);
#endif
  GRIDLOOM_ROLLED
  while (length - first >= 32) add(Number<32>{}, true);
  GRIDLOOM_ROLLED
  while (first < length) add(Number<4>{}, false);
  return Rule::outcome(total.result());
}

}  // namespace gridloom::elementwise
