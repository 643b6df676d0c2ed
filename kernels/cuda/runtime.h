// What the kernel API needs from a GPU. cpu/runtime.h has the same names.
#pragma once

#include "kernels/cuda/records.h"
#include "kernels/cuda/row_reader.h"

#define GRIDLOOM_EXPORT extern "C" __global__
#define GRIDLOOM_EXPORT_DATA extern "C" __device__

namespace gridloom {

using Shift = int;

// The pass that this block is running. The compiler drops what no kernel reads.
static __shared__ abi::Fault* running_fault;
static __shared__ abi::Signals* running_signals;
static __shared__ Word running_tag;
static __shared__ bool running_silent;
static __shared__ bool has_lost_a_thread;  // which a barrier must not wait for

// Every thread stores the same values before it reads any, so no barrier is needed.
GRIDLOOM_INLINE void enter(const abi::Header& header) {
  running_fault = header.fault;
  running_signals = header.signals;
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

// Collective over a block.
GRIDLOOM_INLINE bool is_called_off(const abi::Header& header) {
  return header.heeds_faults && __syncthreads_or(int(header.signals->has_faulted));
}

GRIDLOOM_INLINE bool is_silent() { return running_silent; }

// Returns the record to fill in, if this is the first fault.
__noinline__ inline abi::Fault* claim_fault(abi::FaultKind kind) {
  // The record lies in host memory. When every point faults, a plain read of it comes from the
  // cache and keeps all but the first few threads off the bus.
  int* const claimed = reinterpret_cast<int*>(&running_fault->kind);
  if (*claimed != 0 || atomicCAS(claimed, 0, static_cast<int>(kind)) != 0) return nullptr;
  running_fault->tag = running_tag;
  running_signals->has_faulted = 1;
  return running_fault;
}

// Ends this thread alone. A trap would ruin the context for every client.
[[noreturn]] GRIDLOOM_INLINE void abandon() {
  has_lost_a_thread = true;
  asm volatile("exit;" : : : "memory");
  __builtin_unreachable();
}

GRIDLOOM_INLINE char* in_main_memory(Word address) {
  char* const pointer = reinterpret_cast<char*>(address);
  __builtin_assume(__isGlobal(pointer));
  return pointer;
}

GRIDLOOM_INLINE void expect_row(Word, Int) {}

// Tells the compiler that no store of this pass changes the value, so loads can move up.
template <class T>
GRIDLOOM_INLINE T read_only(const T* address) {
  if constexpr (Real<T> && !same<T, bool>) {
    return __ldg(address);
  } else {
    return *address;
  }
}

// What one instruction moves a T as, if one does.
template <class T>
using AccessOf =
    typename Choose<sizeof(T) == 4, int, typename Choose<sizeof(T) == 8, int2, int4>::type>::type;
template <class T>
concept OneAccess = sizeof(T) == sizeof(AccessOf<T>) && sizeof(T) == alignof(T);

// These two have the cache drop the line before others.
template <class T>
GRIDLOOM_INLINE T read_once(const T* place) {
  if constexpr (OneAccess<T>) {
    return from_bits<T>(__ldcs(reinterpret_cast<const AccessOf<T>*>(place)));
  } else {
    return *place;
  }
}
template <class T>
GRIDLOOM_INLINE void write_once(T* place, const T& value) {
  if constexpr (OneAccess<T>) {
    __stcs(reinterpret_cast<AccessOf<T>*>(place), from_bits<AccessOf<T>>(value));
  } else {
    *place = value;
  }
}

// Collective over a warp: that lane's value.
template <class T>
GRIDLOOM_INLINE T shuffled(const T& value, int lane) {
  int parts[(sizeof(T) + 3) / 4] = {};
  memcpy(parts, &value, sizeof value);
  GRIDLOOM_UNROLL
  for (int& part : parts) part = __shfl_sync(~0U, part, lane);
  return from_bytes<T>(parts);
}

// Collective over a warp. Each run of `Lanes` lanes combines its values, and all get the result.
template <int Lanes, class T>
GRIDLOOM_INLINE T over_lanes(T value, auto combine) {
  GRIDLOOM_UNROLL
  for (int distance = Lanes / 2; distance > 0; distance /= 2)
    value = combine(value, shuffled(value, threadIdx.x ^ distance));
  return value;
}

extern __shared__ __align__(16) char dynamic_shared[];
GRIDLOOM_INLINE char* shared_memory() { return dynamic_shared; }

template <class T>
GRIDLOOM_INLINE T peek(const T* place) {
  return *static_cast<const volatile T*>(place);
}

// A group's barrier. The usual one hangs if a warp's lanes take different paths, and no thread can
// leave it.
static __shared__ Word barrier_state;
GRIDLOOM_INLINE unsigned barrier_address() { return __cvta_generic_to_shared(&barrier_state); }

#if __CUDA_ARCH__ >= 900
#define GRIDLOOM_AWAIT "mbarrier.try_wait"
#else
#define GRIDLOOM_AWAIT "mbarrier.test_wait"
#endif
GRIDLOOM_INLINE void barrier() {
  Word token;
  asm volatile("mbarrier.arrive.shared.b64 %0, [%1];"
               : "=l"(token)
               : "r"(barrier_address())
               : "memory");
  for (;;) {
    int is_over;
    asm volatile("{ .reg .pred p; " GRIDLOOM_AWAIT
                 ".shared.b64 p, [%1], %2; selp.s32 %0, 1, 0, p; }"
                 : "=r"(is_over)
                 : "r"(barrier_address()), "l"(token)
                 : "memory");
    if (is_over) return;
    if (peek(&has_lost_a_thread)) abandon();
  }
}

// ---- For Scatter ----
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

// Calls add(i, amounts[i]) for each i. Atomic additions to one place take turns, so lanes with the
// same place add up their amounts first, as long as they come in crowds. Those must be below 2^26.
template <int N>
GRIDLOOM_INLINE void add_with_peers(const void* place, const int (&amounts)[N], auto add) {
  [[maybe_unused]] const unsigned lane = 1U << threadIdx.x % 32;
#if __CUDA_ARCH__ >= 800
  if (__activemask() == ~0U) {
    unsigned left = ~0U;
    int sum = 0, own = N;  // a crowd's first lanes each add one of its sums
    GRIDLOOM_ROLLED
    while (left != 0) {
      const bool is_in = Word(place) == __shfl_sync(~0U, Word(place), __ffs(left) - 1);
      const unsigned crowd = __ballot_sync(~0U, is_in);
      if (__popc(crowd) < 2 * N) break;
      if (is_in) own = __popc(crowd & (lane - 1));
      GRIDLOOM_UNROLL
      for (int i = 0; i < N; ++i) {
        const int all = __reduce_add_sync(~0U, is_in ? amounts[i] : 0);
        if (is_in && own == i) sum = all;
      }
      left &= ~crowd;
    }
    if (own < N) add(own, sum);
    if ((left & lane) == 0) return;
  }
#endif
  GRIDLOOM_UNROLL
  for (int i = 0; i < N; ++i) add(i, amounts[i]);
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
