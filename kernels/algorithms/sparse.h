// The product of a sparse matrix, whose rows are padded to one length, and a vector.
#pragma once

#include "kernels/api/indexed.h"

namespace gridloom::builtin {

// The sum of one lane's terms, among a row's entries from `first` to `end`.
template <int Lanes, class T, class I>
GRIDLOOM_INLINE T sum_of_entries(const Row<const T>& values, const Row<const I>& columns,
                                 const Whole<T, 1>& x, long first, long end) {
  T sums[2] = {};  // so that two additions can be under way
#ifdef __CUDACC_RTC__
  // No load moves up past a check, so a few entries' checks go together, between their loads.
  constexpr int few = 4;
  for (long k = first; k < end; k += few * Lanes) {
    T factors[few] = {};
    I places[few] = {};
    const auto each_entry = [&](auto action) {
      GRIDLOOM_UNROLL
      for (int n = 0; n < few; ++n) {
        if (k + n * Lanes < end) action(n, k + n * Lanes);
      }
    };
    each_entry([&](int n, long at) {
      const auto read = [](const auto& entry) { return Lanes >= 8 ? read_once(&entry) : entry; };
      factors[n] = read(values.in_memory(at)), places[n] = read(columns.in_memory(at));
    });
    Word highest = 0;  // or any negative one
    GRIDLOOM_UNROLL
    for (const I place : places) highest = greater(highest, Word(place));
    check_index<1>(x.caller, {{Int(highest)}}, x.extents);
    each_entry([&](int n, long) { sums[n % 2] += factors[n] * x.in_memory({{Int(places[n])}}); });
  }
#else
  const auto term = [&](long k)
                        GRIDLOOM_INLINED { return values.unchecked(k) * x(columns.unchecked(k)); };
  long k = first;
  // A later row is likely to be as long, and the processor would not guess where it starts.
  for (constexpr int few = 8; k + few <= end; k += few) {
    prefetch(values.first + k * values.stride + values.to_later, 1);
    prefetch(columns.first + k * columns.stride + columns.to_later, 1);
    GRIDLOOM_UNROLL
    for (int n = 0; n < few; ++n) sums[n % 2] += term(k + n);
  }
  for (; k + 1 < end; k += 2) sums[0] += term(k), sums[1] += term(k + 1);
  if (k < end) sums[0] += term(k);
#endif
  return sums[0] + sums[1];
}

// The axes are panels, rows and lanes. Each panel has a run of a row's entries, which are dealt out
// to its lanes. Those all get the same sum.
template <class T, class I, class L, int Panels, int Lanes>
void sparse_matvec(Index<3> i, Row<const T> values, Row<const I> columns, L length, Whole<T, 1> x,
                   Out<T> y) {
  if (Word(length) > Word(columns.size()))
    fail_assertion("a row's length must be from 0 to the arrays' width", 0);
  const auto start = [&](Word panel) GRIDLOOM_INLINED {
    return long(panel == Panels ? Word(length) : Word(length) * panel / Panels / Lanes * Lanes);
  };
  const Word panel = Panels > 1 ? i[0] : 0;
  T sum = sum_of_entries<Lanes>(values, columns, x, start(panel) + (Lanes > 1 ? i[2] : 0),
                                start(panel + 1));
#ifdef __CUDACC_RTC__
  sum = over_lanes<Lanes>(sum, [](T a, T b) { return a + b; });
#endif
  y = sum;
}

}  // namespace gridloom::builtin
