// What the kernel API needs from a GPU. cpu/runtime.h has the same names.
#pragma once

#include "kernels/api/support.h"

#define GRIDLOOM_EXPORT extern "C" __global__
#define GRIDLOOM_EXPORT_DATA extern "C" __device__

namespace gridloom {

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

// Reads a row that is made of aligned packs of 16 bytes. Threads' rows lie far apart, so an access
// costs the same whatever its width, and a row does not stay in the cache. So this keeps 128 bytes,
// which eight lanes fetch in one access if their warp is together.
template <class T>
struct RowReader {
  static constexpr int packs = 8, per_pack = 16 / sizeof(T), held = packs * per_pack;
  Int last = -1;  // the element that was read last
  int words[4 * packs], pack[4];

  GRIDLOOM_INLINE T read(const char* row, Int j, Int length) {
    const Word moved = j ^ last;
    last = j;
    if (moved >= per_pack) {
      const Int first = j & -held, left = length - first;
      const int4* const start = reinterpret_cast<const int4*>(row + first * sizeof(T));
      if (moved >= held) {
        length >= held&& __ballot_sync(__activemask(), left >= held) == ~0U
            ? fetch_together(start)
            : fetch_alone(start, left);
      }
      choose(pack, words, unsigned(j) / per_pack);
    }
    int element[sizeof(T) / 4];
    choose(element, pack, int(j));
    return from_bytes<T>(element);
  }

 private:
  // Registers cannot be indexed, so each of the index's low bits chooses between halves.
  template <int Few, int Many>
  static GRIDLOOM_INLINE void choose(int (&part)[Few], const int (&all)[Many], unsigned index) {
    if constexpr (Few == Many) {
      memcpy(part, all, sizeof part);
    } else {
      int half[Many / 2];
      GRIDLOOM_UNROLL
      for (int i = 0; i < Many / 2; ++i) {
        const int low = all[i], high = all[Many / 2 + i];
        half[i] = index & Many / 2 / Few ? high : low;
      }
      choose(part, half, index);
    }
  }

  GRIDLOOM_INLINE void fetch(int i, const int4* from) {
    memcpy(words + 4 * i, &lvalue(__ldcs(from)), 16);
  }

  GRIDLOOM_INLINE void fetch_alone(const int4* start, Int left) {
    // The assembler puts a load off until its first use, so here is one. It cannot know this is 0.
    int nothing = int(Word(start) >> 63);
    GRIDLOOM_UNROLL
    for (int i = 0; i < packs; ++i) {
      fetch(i, start + (i * per_pack < left ? i : 0));
      nothing &= words[4 * i] & words[4 * i + 1] & words[4 * i + 2] & words[4 * i + 3];
    }
    words[0] |= nothing;
  }

  // Each lane fetches one pack for each of the eight, and then they transpose what they hold.
  GRIDLOOM_INLINE void fetch_together(const int4* start) {
    const int lane = threadIdx.x % packs;
    GRIDLOOM_UNROLL
    for (int i = 0; i < packs; ++i)
      fetch(i, reinterpret_cast<const int4*>(__shfl_sync(~0U, Word(start), i, packs)) + lane);
    each<3>([&]<int Level>(Number<Level>) {
      constexpr int gap = 4 << Level;
      const bool is_upper = lane >> Level & 1;
      GRIDLOOM_UNROLL
      for (int i = 0; i < 4 * packs; ++i) {
        if (i & gap) continue;
        const int low = words[i], high = words[i + gap];
        const int taken = __shfl_xor_sync(~0U, is_upper ? low : high, 1 << Level);
        words[i] = is_upper ? taken : low;
        words[i + gap] = is_upper ? high : taken;
      }
    });
  }
};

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

GRIDLOOM_INLINE int lane_of(const abi::Header&) { return blockIdx.x; }

// A warp takes its slots for one owner together.
GRIDLOOM_INLINE Word take_slot(Word* cursors, int owner) {
  const unsigned peers = __match_any_sync(__activemask(), owner),
                 before = peers & ((1U << threadIdx.x % 32) - 1);
  const Word first = before == 0 ? atomicAdd(cursors + owner, Word(__popc(peers))) : 0;
  return __shfl_sync(peers, first, __ffs(peers) - 1) + __popc(before);
}

}  // namespace gridloom
