// Packs the elements of a line whose flags are set or, with `Size` 0, their positions.
#pragma once

#include "kernels/algorithms/tasks.h"

namespace gridloom::builtin {

template <int Size>
struct Selecting {
  using T = typename Choose<Size == 0, Int, Bytes<greater(Size, 1)>>::type;

  static GRIDLOOM_INLINE void run(const abi::Header& header, const Word* words) {
    const auto& job = *reinterpret_cast<const abi::Select*>(words);
    for_share(header, job.parts * lanes, [&](Int thread) {
      const Int part = thread / lanes, begin = part * job.span,
                end = lesser(begin + job.span, job.length);
      const auto take = [&](Int step) GRIDLOOM_INLINED {
        if (header.phase == abi::Select::count) {
          job.places[part] = count(job.flags, step, begin, end);
        } else {
          pack(job, step, begin, end, job.places[part], job.places[part + 1]);
        }
      };
      job.flag_step == 1 ? take(1) : take(job.flag_step);
    });
  }

  static GRIDLOOM_INLINE T element(const abi::Select& job, Int i) {
    if constexpr (Size == 0) {
      return Int(job.from) + i;
    } else {
      return at<const T>(job.from + i * job.from_step);
    }
  }

#ifdef __CUDACC_RTC__
  static constexpr int lanes = 32, batch = 8;

  // Collective over a warp. Calls action(i, flags) with this lane's place and all lanes' flags.
  static GRIDLOOM_INLINE void each_round(Word flags, Int step, Int begin, Int end, auto action) {
    for (Int first = begin; first < end; first += batch * lanes) {
      const Int own = first + threadIdx.x % lanes;
      char set[batch];
      GRIDLOOM_UNROLL
      for (int n = 0; n < batch; ++n)
        set[n] = own + n * lanes < end ? at<const char>(flags + (own + n * lanes) * step) : 0;
      GRIDLOOM_UNROLL
      for (int n = 0; n < batch; ++n) action(own + n * lanes, __ballot_sync(~0U, set[n]));
    }
  }

  static GRIDLOOM_INLINE Int count(Word flags, Int step, Int begin, Int end) {
    Int found = 0;
    each_round(flags, step, begin, end, [&](Int, unsigned set) { found += __popc(set); });
    return found;
  }

  static GRIDLOOM_INLINE void pack(const abi::Select& job, Int step, Int begin, Int end, Int place,
                                   Int last) {
    if (place == last) return;
    const unsigned lane = 1U << threadIdx.x % lanes;
    each_round(job.flags, step, begin, end, [&](Int i, unsigned set) {
      const Int own = place + __popc(set & (lane - 1));
      if ((set & lane) != 0 && own < last) reinterpret_cast<T*>(job.to)[own] = element(job, i);
      place += __popc(set);
    });
  }
#else
  static constexpr int lanes = 1, batch = 64;

  static GRIDLOOM_INLINE int count_batch(Word flags, Int step, Int begin) {
    unsigned char found = 0;
    for (int n = 0; n < batch; ++n) found += at<const char>(flags + (begin + n) * step) != 0;
    return found;
  }

  static GRIDLOOM_INLINE Int count(Word flags, Int step, Int begin, Int end) {
    Int found = 0;
    for (; end - begin >= batch; begin += batch) found += count_batch(flags, step, begin);
    for (; begin < end; ++begin) found += at<const char>(flags + begin * step) != 0;
    return found;
  }

  // Each element is stored, and the next overwrites it unless its flag is set: a branch would guess
  // wrong half the time.
  static GRIDLOOM_INLINE void pack(const abi::Select& job, Int step, Int begin, Int end, Int place,
                                   Int last) {
    const auto offer = [&](Int i) {
      reinterpret_cast<T*>(job.to)[place] = element(job, i);
      place += at<const char>(job.flags + i * step) != 0;
    };
    for (; end - begin >= batch; begin += batch) {
      const int found = count_batch(job.flags, step, begin);
      if (place + found >= last) break;
      if (found == 0) continue;
#pragma GCC unroll 8
      for (int n = 0; n < batch; ++n) offer(begin + n);
    }
    for (; place < last; ++begin) offer(begin);
  }
#endif
};

}  // namespace gridloom::builtin
