// What a sort needs of its comparator: a stable merge sort's passes, and searches.
#pragma once

#include "kernels/algorithms/tasks.h"

namespace gridloom::builtin {

// The first of these positions at which `holds` is false.
GRIDLOOM_INLINE Int partition_point(Int low, Int high, auto holds) {
  while (low < high) {
    const Int middle = low + (high - low) / 2;
    holds(middle) ? low = middle + 1 : high = middle;
  }
  return low;
}

GRIDLOOM_INLINE void pick(const abi::Header& header, const abi::Pick& job) {
  for_share(header, job.count, [&](Int i) {
    // After a comparator's fault, the order is not whole.
    const Int from = (job.count == job.length ? 0 : i - i % job.length) +
                     std::clamp<Int>(job.order[i], 0, job.length - 1);
    if (job.size == 4)
      reinterpret_cast<int*>(job.to)[i] = reinterpret_cast<const int*>(job.from)[from];
    else if (job.size == 8)
      reinterpret_cast<Bytes<8>*>(job.to)[i] = reinterpret_cast<const Bytes<8>*>(job.from)[from];
    else
      memcpy(job.to + i * job.size, job.from + from * job.size, job.size);
  });
}

template <class T, class Less>
struct Sorting {
  static GRIDLOOM_INLINE void run(const abi::Header& header, const Word* words) {
    if (header.phase == abi::search_phase)
      return search(header, *reinterpret_cast<const abi::Search*>(words));
    if (header.phase == abi::pick_phase)
      return pick(header, *reinterpret_cast<const abi::Pick*>(words));
    const auto& job = *reinterpret_cast<const abi::Merge*>(words);
    const Int tasks = (job.length + job.span - 1) / job.span;
    for_share(header, job.lines * tasks, [&](Int task) {
      const Int begin = task % tasks * job.span, end = lesser(begin + job.span, job.length);
      for (Int at = begin; at < end;) at = merge(job, task / tasks * job.length, at, end);
    });
  }

  // As from the libraries, all NaNs come out as one.
  static GRIDLOOM_INLINE T settled(T x) {
    if constexpr (Floating<T> && OneOf<Less, Ascending, Reversed<Ascending>>)
      return x != x ? std::numeric_limits<T>::quiet_NaN() : x;
    return x;
  }

  // Makes a line's elements from `at` up to `end` or the end of that pair of runs, and returns
  // where it has stopped.
  static GRIDLOOM_INLINE Int merge(const abi::Merge& job, Int line, Int at, Int end) {
    const T* const from = reinterpret_cast<const T*>(job.from) + line;
    T* const to = reinterpret_cast<T*>(job.to) + line;
    const Int first = at & -(2 * job.run), middle = lesser(first + job.run, job.length),
              last = lesser(middle + job.run, job.length);
    Int left = partition_point(greater(first, at - (last - middle)), lesser(at, middle),
                               [&](Int i) { return !Less{}(from[middle + at - 1 - i], from[i]); });
    Int right = middle + at - left;
    for (end = lesser(end, last); at < end; ++at) {
      const bool takes_right = right < last && (left >= middle || Less{}(from[right], from[left]));
      const Int taken = takes_right ? right : left;
      to[at] = settled(from[taken]);
      if (job.to_order)
        job.to_order[line + at] = job.from_order ? job.from_order[line + taken] : taken;
      right += takes_right;
      left += !takes_right;
    }
    return at;
  }

  static GRIDLOOM_INLINE void search(const abi::Header& header, const abi::Search& job) {
    const T* const sorted = reinterpret_cast<const T*>(job.sorted);
    for_share(header, job.count, [&](Int i) {
      const T value = reinterpret_cast<const T*>(job.values)[i];
      job.bounds[2 * i] =
          partition_point(0, job.length, [&](Int at) { return Less{}(sorted[at], value); });
      job.bounds[2 * i + 1] =
          partition_point(0, job.length, [&](Int at) { return !Less{}(value, sorted[at]); });
    });
  }
};

}  // namespace gridloom::builtin
