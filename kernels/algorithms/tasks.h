// How a routine's work is shared out, on either device.
#pragma once

#include "kernels/algorithms/jobs.h"
#include "kernels/algorithms/operators.h"

namespace gridloom::builtin {

// Calls action(i) for this thread's share of 0 to count - 1.
GRIDLOOM_INLINE void for_share([[maybe_unused]] const abi::Header& header, Int count, auto action) {
#ifdef __CUDACC_RTC__
  for (Int i = Int{blockIdx.x} * blockDim.x + threadIdx.x; i < count;
       i += Int{gridDim.x} * blockDim.x)
    action(i);
#else
  const Int end = abi::part_start(count, header.parts, header.part + 1);
  for (Int i = abi::part_start(count, header.parts, header.part); i < end; ++i) action(i);
#endif
}

template <class T>
GRIDLOOM_INLINE T& at(Word address) {
  return *reinterpret_cast<T*>(address);
}

// The most lines that a thread takes side by side.
#ifdef __CUDACC_RTC__
inline constexpr int most_width = 1;
#else
inline constexpr int most_width = 4096;
#endif

// A part of some lines that lie side by side.
struct Bundle {
  Int line, width;  // the first, and how many
  Int part, begin, end;
  abi::Walk::Offsets first, next;  // of that line, and from one line to the next

  GRIDLOOM_INLINE Bundle(const abi::Lines& job, Int index) {
    const Int run = job.across.count[job.across.axes - 1], bundles = job.bundles();
    part = index / bundles;
    index -= part * bundles;
    line = index, width = 1;
    if (job.width > 1) {
      const Int start = index % job.bundles_per_run() * job.width;
      line = index / job.bundles_per_run() * run + start;
      width = lesser(job.width, run - start);
    }
    begin = part * job.span;
    end = lesser(begin + job.span, job.along.size());
    first = job.across.at(line);
    next = job.across.stride[job.across.axes - 1];
  }
};

}  // namespace gridloom::builtin
