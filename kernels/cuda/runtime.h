// What the kernel API needs from a GPU. cpu/runtime.h has the same names.
#pragma once

#include "kernels/api/support.h"

#define GRIDLOOM_EXPORT extern "C" __global__
#define GRIDLOOM_EXPORT_DATA extern "C" __device__

namespace gridloom {

// The pass that this block is running. The compiler drops what no kernel reads.
static __shared__ abi::Fault* running_fault;
static __shared__ Word running_tag;
static __shared__ bool running_silent;

// Every thread stores the same values before it reads any, so no barrier is needed.
GRIDLOOM_INLINE void enter(const abi::Header& header) {
  running_fault = header.fault;
  running_tag = header.tag;
  running_silent = header.silent;
}
// A pass may be started before the one before it has ended. It touches no array until this returns,
// and lets the next one start in turn.
GRIDLOOM_INLINE void await_earlier_work() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" : : : "memory");
#endif
}

GRIDLOOM_INLINE bool is_silent() { return running_silent; }

// Returns the record to fill in, if this is the first fault.
__noinline__ inline abi::Fault* claim_fault(abi::FaultKind kind) {
  // The record lies in host memory. When every point faults, a plain read of it comes from the
  // cache and keeps all but the first few threads off the bus.
  int* const claimed = reinterpret_cast<int*>(&running_fault->kind);
  if (*claimed != 0 || atomicCAS(claimed, 0, static_cast<int>(kind)) != 0) return nullptr;
  running_fault->tag = running_tag;
  return running_fault;
}

// Ends this thread alone. A trap would ruin the context for every client.
[[noreturn]] GRIDLOOM_INLINE void abandon() {
  asm volatile("exit;");
  __builtin_unreachable();
}

GRIDLOOM_INLINE char* in_main_memory(Word address) {
  char* const pointer = reinterpret_cast<char*>(address);
  __builtin_assume(__isGlobal(pointer));
  return pointer;
}

// Threads' rows lie far apart, so an access costs the same whatever its width. In an unrolled loop,
// the elements of a pack share one.
template <class T>
GRIDLOOM_INLINE T read_in_pack(const char* row, Int j) {
  if constexpr (sizeof(T) < 4) {
    return reinterpret_cast<const T*>(row)[j];
  } else {
    constexpr int count = 16 / sizeof(T);
    const int4 pack = __ldg(reinterpret_cast<const int4*>(row + (j & -count) * sizeof(T)));
    const int2 half = j & count / 2 ? int2{pack.z, pack.w} : int2{pack.x, pack.y};
    const int2 own = count == 4 && j & 1 ? int2{half.y} : half;
    return from_bytes<T>(&own);
  }
}

// Tells the compiler that no store of this pass changes the value, so loads can move up.
template <class T>
GRIDLOOM_INLINE T read_only(const T* address) {
  if constexpr (Real<T> && !same<T, bool>) {
    return __ldg(address);
  } else {
    return *address;
  }
}

extern __shared__ __align__(16) char dynamic_shared[];
GRIDLOOM_INLINE char* shared_memory() { return dynamic_shared; }

// Threads may come to it from different places. Returns whether all of them are done.
GRIDLOOM_INLINE bool barrier(bool is_done = false) {
  int are_done;
  asm volatile(
      "{ .reg .pred p; setp.ne.s32 p, %1, 0; barrier.red.and.pred p, 1, p; selp.s32 %0, 1, 0, p; }"
      : "=r"(are_done)
      : "r"(int(is_done))
      : "memory");
  return are_done != 0;
}

// ---- For Scatter ----

template <class T>
GRIDLOOM_INLINE T peek(const T* place) {
  return *static_cast<const volatile T*>(place);
}
GRIDLOOM_INLINE void fence(Sharing) { __threadfence(); }

// These two return what the place has held.
template <class T>
GRIDLOOM_INLINE T compare_and_swap(T* place, T expected, T wanted, Sharing sharing) {
  if (sharing != Sharing::alone) return atomicCAS(place, expected, wanted);
  const T seen = *place;
  if (seen == expected) *place = wanted;
  return seen;
}
template <class T>
GRIDLOOM_INLINE T atomic_max(T* place, T value, Sharing sharing) {
  if (sharing != Sharing::alone) return atomicMax(place, value);
  const T seen = *place;
  *place = greater(seen, value);
  return seen;
}

template <class T>
GRIDLOOM_INLINE void atomic_add(T* place, T amount, Sharing sharing) {
  if (sharing == Sharing::alone) {
    *place += amount;
  } else if (sharing == Sharing::all || sizeof(T) == 4) {
    atomicAdd(place, amount);
  } else {
    // Shared memory adds only 32 bits at a time.
    unsigned* const halves = reinterpret_cast<unsigned*>(place);
    const unsigned low = amount,
                   high = unsigned(Word(amount) >> 32) + (atomicAdd(halves, low) + low < low);
    if (high != 0) atomicAdd(halves + 1, high);
  }
}

GRIDLOOM_INLINE int lane_of(const abi::Header&) { return blockIdx.x; }

// A warp takes its slots for one owner together.
GRIDLOOM_INLINE Word take_slot(Word* cursors, int owner) {
  const unsigned peers = __match_any_sync(__activemask(), owner),
                 before = peers & ((1U << threadIdx.x % 32) - 1);
  const Word first = before == 0 ? atomicAdd(cursors + owner, Word(__popc(peers))) : 0;
  return __shfl_sync(peers, first, __ffs(peers) - 1) + __popc(before);
}

}  // namespace gridloom
