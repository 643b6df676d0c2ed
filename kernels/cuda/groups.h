// The GPU's loop over a box of groups, a block for each.
#pragma once

#include "kernels/cuda/totals.h"
#include "kernels/pass/window.h"

static_assert(__CUDA_ARCH__ >= 800, "Group needs a GPU of compute capability 8.0 or later");

namespace gridloom {

template <class Pass>
GRIDLOOM_INLINE void run_groups(const typename Pass::Arguments& arguments) {
  const abi::Header& header = arguments.header;
  enter(header);
  if (is_called_off(header)) return;
  has_lost_a_thread = false;

  typename Pass::Totals totals{};
  Pass::open(header, arguments.words);
  for (unsigned tile = blockIdx.x; tile < header.tile_count; tile += gridDim.x) {
    for (int i = threadIdx.x; i < Pass::shape.group_bytes / 16; i += blockDim.x)
      reinterpret_cast<int4*>(shared_memory())[i] = {};
    if (threadIdx.x == 0)
      asm volatile("mbarrier.init.shared.b64 [%0], %1;"
                   :
                   : "r"(barrier_address()), "r"(blockDim.x)
                   : "memory");
    __syncthreads();
    Pass::visit_in_group(header, arguments.words, totals,
                         unflattened(tile, from_bytes<Position<Pass::axes>>(header.count)),
                         threadIdx.x);
    // The others do not wait for a thread that has no point, or fewer phases.
    asm volatile("mbarrier.arrive_drop.shared.b64 _, [%0];" : : "r"(barrier_address()) : "memory");
    __syncthreads();
    if (peek(&has_lost_a_thread)) abandon();  // it may be the one that makes the next barrier
    if (threadIdx.x == 0)
      asm volatile("mbarrier.inval.shared.b64 [%0];" : : "r"(barrier_address()) : "memory");
  }
  Pass::close(header, arguments.words);
  hand_in<Pass>(totals, header, arguments.words);
}

}  // namespace gridloom

#define GRIDLOOM_ENTRIES(name, Pass)                                                       \
  GRIDLOOM_EXPORT void __launch_bounds__((gridloom::volume(Pass::block()) + 31) / 32 * 32) \
      name(const __grid_constant__ Pass::Arguments given) {                                \
    gridloom::run_groups<Pass>(given);                                                     \
  }                                                                                        \
  GRIDLOOM_FOLD_ENTRY(name, Pass)
