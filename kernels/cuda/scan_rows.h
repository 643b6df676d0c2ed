// Scans lines that are too short for a tile. Some lanes of a warp share each, so that they read and
// write it together.
#pragma once

#include "kernels/cuda/scan_tiles.h"

namespace gridloom {

// Collective over a warp, whose last lanes may be past the last line.
template <class Input, class T, class Op>
GRIDLOOM_INLINE void scan_row(const abi::Scan& job, Int thread) {
  constexpr int rounds = sizeof(T) <= 16 ? 4 : 1;
  const T identity = Folded<T, Op>::neutral();
  const int lanes = int(job.lanes), lane = int(thread) & (lanes - 1);
  const Int line = thread >> (31 - __clz(lanes));
  const int length = int(job.along.count[0]), own_length = line < job.across.size() ? length : 0;
  const abi::Walk::Offsets first = job.across.at(line), step = job.along.stride[0];
  T sum = identity;
  for (int done = 0; done < length; done += lanes * rounds) {
    T terms[rounds];
    GRIDLOOM_UNROLL
    for (int round = 0; round < rounds; ++round) {
      const int at = done + lanes * round + lane;
      const char* const place = in_main_memory(job.from + first.from + at * step.from);
      terms[round] = at < own_length ? T(*reinterpret_cast<const Input*>(place)) : identity;
    }
    GRIDLOOM_UNROLL
    for (int round = 0; round < rounds; ++round) {
      if (done + lanes * round >= length) break;
      const int at = done + lanes * round + lane;
      const auto scanned = Scanned<T, Op>::over_warp(terms[round], lanes);
      const T before = Op{}(sum, scanned.before);
      char* const place = in_main_memory(job.to + first.to + at * step.to);
      if (at < own_length)
        *reinterpret_cast<T*>(place) = job.exclusive ? before : Op{}(before, terms[round]);
      sum = Op{}(sum, scanned.all);
    }
  }
  if (lane == 0 && own_length > 0 && job.other != 0)
    *reinterpret_cast<T*>(job.other + first.other) = sum;
}

}  // namespace gridloom
