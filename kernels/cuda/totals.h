// Merges accumulators across a block, always in the same order.
#pragma once

#include "kernels/pass/pass.h"

namespace gridloom {

template <class Total>
GRIDLOOM_INLINE void merge_lanes(Total& total, int lanes) {
  if constexpr (requires { total.merge_warp(); }) {
    if (lanes == 32) return total.merge_warp();
  }
#pragma unroll 1
  for (int distance = lanes / 2; distance > 0; distance /= 2) {
    const Total other = shuffled(total, threadIdx.x + distance);
    if ((threadIdx.x & (lanes - 1)) < distance) total.merge(other);
  }
}

// Collective over the block, of whole warps. Leaves the block's total with thread 0.
template <class Total>
GRIDLOOM_INLINE void merge_block(Total& total) {
  __shared__ __align__(16) char of_warp[32][sizeof(Total)];
  const int warps = blockDim.x / 32;
  merge_lanes(total, 32);
  __syncthreads();
  if (threadIdx.x % 32 == 0) memcpy(of_warp[threadIdx.x / 32], &total, sizeof total);
  __syncthreads();
  if (threadIdx.x >= 32) return;
  total = threadIdx.x < warps ? from_bytes<Total>(of_warp[threadIdx.x]) : Total{};
  merge_lanes(total, requires { total.merge_warp(); } ? 32 : 1 << (32 - __clz(warps - 1)));
}

// Collective over one block.
template <class Pass>
GRIDLOOM_INLINE void fold(const abi::Header& header, const Word* words, int count) {
  Pass::each_accumulator([&]<int I, class F>(Number<I>, F) {
    typename F::Total total{};
    for (int i = threadIdx.x; i < count; i += blockDim.x) {
      total.merge(F::within(header.partials + Int{i} * Pass::partial_size));
    }
    merge_block(total);
    if (threadIdx.x == 0) F::deliver(total, header, words);
  });
}

// Ends a pass with accumulators. The block that is done last makes the fold.
template <class Pass>
GRIDLOOM_INLINE void hand_in(typename Pass::Totals& totals, const abi::Header& header,
                             const Word* words) {
  if constexpr (Pass::partial_size > 0) {
    Pass::each_accumulator([&]<int I, class F>(Number<I>, F) {
      merge_block(get<I>(totals));
      if (threadIdx.x != 0) return;
      F::within(header.partials + Int{blockIdx.x} * Pass::partial_size) = get<I>(totals);
      if (gridDim.x == 1) F::deliver(get<I>(totals), header, words);
    });
    if (gridDim.x == 1) return;
    bool is_last = false;
    if (threadIdx.x == 0) {
      __threadfence();
      is_last = atomicInc(&header.signals->arrivals, gridDim.x - 1) == gridDim.x - 1;
      __threadfence();
    }
    if (__syncthreads_or(is_last)) fold<Pass>(header, words, gridDim.x);
  }
}

}  // namespace gridloom

#define GRIDLOOM_FOLD_ENTRY(name, Pass)                                          \
  GRIDLOOM_EXPORT void __launch_bounds__(gridloom::abi::threads_per_block)       \
      name##_fold(const __grid_constant__ Pass::Arguments given) {               \
    gridloom::enter(given.header);                                               \
    gridloom::fold<Pass>(given.header, given.words, given.header.partial_count); \
  }
