// Where a CPU's thread keeps a Scatter's floating-point terms before it adds them to its own cells.
//
// Slicing a term is a long chain of operations. At the end of a kernel's own, it would leave the
// processor no room to start on the next point. The wait also lets a far cell reach the cache.
#pragma once

#include "kernels/api/sum_cells.h"

namespace gridloom {

template <class Cell>
struct Backlog {
  static constexpr bool is_used = false;
};

#ifndef __CUDACC_RTC__
template <class T>
struct Backlog<SumCell<T>> {
  static constexpr bool is_used = true;
  static constexpr int most = 128;

  GRIDLOOM_INLINE void add(SumCell<T>& cell, T x) {
    const Int at = count;
    __builtin_prefetch(&cell);
    cells[at] = &cell, terms[at] = x, count = at + 1;
    if (__builtin_expect(at + 1 == most, false)) flush();
  }
  __attribute__((noinline, flatten)) void flush() {
    if (count > 0) SumCell<T>::add_each(cells, terms, count);
    count = 0;
  }

  Int count = 0;
  SumCell<T>* cells[most];
  T terms[most];
};
#endif

}  // namespace gridloom
