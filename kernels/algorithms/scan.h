// Scans each line of a box. The operator need not commute, and the grouping of its terms depends on
// the box alone, so that results repeat.
#pragma once

#include "kernels/algorithms/tasks.h"
#ifdef __CUDACC_RTC__
#include "kernels/cuda/scan_rows.h"
#endif

namespace gridloom::builtin {

template <class Input, class T, class Operator>
struct Scanning {
  using Op = typename OperatorFor<T, Operator>::type;

  static GRIDLOOM_INLINE T identity() { return Folded<T, Op>::neutral(); }

  static GRIDLOOM_INLINE void run(const abi::Header& header, const Word* words) {
    const auto& job = *reinterpret_cast<const abi::Scan*>(words);
#ifdef __CUDACC_RTC__
    if (header.phase == abi::Scan::tiles) return scan_tile<Input, T, Op>(job);
    if (header.phase == abi::Scan::rows) {
      return for_share(header, (job.across.size() * job.lanes + 31) / 32 * 32,
                       [&](Int thread) { scan_row<Input, T, Op>(job, thread); });
    }
#endif
    if (header.phase == abi::Scan::scan_sums) {
      return for_share(header, job.across.size(), [&](Int line) {
        T before = identity();
        for (Int part = 0; part < job.parts; ++part) {
          const T sum = Op{}(before, partial(job, part, line));
          partial(job, part, line) = before;
          before = sum;
        }
      });
    }
    for_share(header, job.bundles() * job.parts, [&](Int index) {
      const Bundle own(job, index);
      if (header.phase == abi::Scan::carry) return carry(job, own);
      const bool writes = header.phase == abi::Scan::scan_parts;
      if (most_width == 1 || job.width == 1)
        return writes ? walk<1, true>(job, own) : walk<1, false>(job, own);
      writes ? walk<most_width, true>(job, own) : walk<most_width, false>(job, own);
    });
  }

  static GRIDLOOM_INLINE T& partial(const abi::Scan& job, Int part, Int line) {
    return reinterpret_cast<T*>(job.partials)[part * job.across.size() + line];
  }

  template <int Width, bool Writes>
  static GRIDLOOM_INLINE void walk(const abi::Scan& job, const Bundle& own) {
    const Int width = Width == 1 ? 1 : own.width;
    const abi::Walk::Offsets step = job.along.stride[0], next = own.next;
    const bool is_exclusive = job.exclusive != 0;
    T sums[Width];
    for (Int i = 0; i < width; ++i)
      sums[i] = Writes && job.parts > 1 ? partial(job, own.part, own.line + i) : identity();
    Word from = job.from + own.first.from + own.begin * step.from,
         to = job.to + own.first.to + own.begin * step.to;
    for (Int left = own.end - own.begin; left > 0; --left, from += step.from, to += step.to) {
      for (Int i = 0; i < width; ++i) {
        const T before = sums[i];
        sums[i] = Op{}(before, T(read_only(&at<const Input>(from + i * next.from))));
        if (Writes) at<T>(to + i * next.to) = is_exclusive ? before : sums[i];
      }
    }
    for (Int i = 0; i < width; ++i) {
      if (!Writes) partial(job, own.part, own.line + i) = sums[i];
      if (Writes && job.other != 0 && own.part + 1 == job.parts)
        at<T>(job.other + own.first.other + i * next.other) = sums[i];
    }
  }

  static GRIDLOOM_INLINE void carry(const abi::Scan& job, const Bundle& own) {
    const Int step = job.along.stride[0].to;
    for (Int element = own.begin; element < own.end; ++element) {
      for (Int i = 0; i < own.width; ++i) {
        T& y = at<T>(job.to + own.first.to + i * own.next.to + element * step);
        y = Op{}(at<const T>(job.other + own.first.other + i * own.next.other), y);
      }
    }
  }
};

}  // namespace gridloom::builtin
