// Merges accumulators across a block, always in the same order.
#pragma once

#include "kernels/pass/pass.h"

namespace gridloom {

template <class Total>
GRIDLOOM_INLINE void merge_lanes(Total& total, int lanes) {
  struct Words {
    int at[(sizeof(Total) + 3) / 4];
  };
#pragma unroll 1
  for (int distance = lanes / 2; distance > 0; distance /= 2) {
    Words words{};
    memcpy(&words, &total, sizeof total);
    GRIDLOOM_UNROLL
    for (int& word : words.at) word = __shfl_down_sync(~0u, word, distance);
    if (threadIdx.x % 32 < distance) total.merge(from_bytes<Total>(&words));
  }
}

// Collective over the block. Leaves the block's total with thread 0.
template <class Total>
GRIDLOOM_INLINE void merge_block(Total& total) {
  constexpr int warps = abi::threads_per_block / 32;
  __shared__ __align__(16) char of_warp[warps][sizeof(Total)];
  merge_lanes(total, 32);
  __syncthreads();
  if (threadIdx.x % 32 == 0) memcpy(of_warp[threadIdx.x / 32], &total, sizeof total);
  __syncthreads();
  if (threadIdx.x >= 32) return;
  total = from_bytes<Total>(of_warp[threadIdx.x % warps]);
  merge_lanes(total, warps);
}

// Runs as one block.
template <class Pass>
GRIDLOOM_INLINE void fold(const typename Pass::Arguments& arguments) {
  const abi::Header& header = arguments.header;
  enter(header);
  Pass::each_accumulator([&]<int I, class F>(Number<I>, F) {
    typename F::Total total{};
    for (int i = threadIdx.x; i < header.partial_count; i += abi::threads_per_block) {
      total.merge(F::within(header.partials + Int{i} * Pass::partial_size));
    }
    merge_block(total);
    if (threadIdx.x == 0) F::deliver(total, header, arguments.words);
  });
}

}  // namespace gridloom
