// What the kernel API needs from a CPU. cuda/runtime.h has the same names.
#pragma once

#include "kernels/api/support.h"

#define GRIDLOOM_EXPORT extern "C" __attribute__((visibility("default")))
#define GRIDLOOM_EXPORT_DATA GRIDLOOM_EXPORT

extern "C" int printf(const char*, ...);

namespace gridloom {

// Counts the points that a thread takes together.
using Shift = Int;

// The pass that this thread is running.
static thread_local const abi::Header* running;

GRIDLOOM_INLINE void enter(const abi::Header& header) { running = &header; }
GRIDLOOM_INLINE bool is_silent() { return running->silent; }

// Returns the record to fill in, if this is the first fault.
__attribute__((noinline, cold)) inline abi::Fault* claim_fault(abi::FaultKind kind) {
  if (running->fault->kind != abi::FaultKind::none) return nullptr;  // each thread has its own
  running->fault->kind = kind;
  running->fault->tag = running->tag;
  return running->fault;
}

[[noreturn]] inline void abandon() {
  running->abandon();
  __builtin_unreachable();
}

GRIDLOOM_INLINE char* in_main_memory(Word address) { return reinterpret_cast<char*>(address); }

inline constexpr int line_bytes = 64;

GRIDLOOM_INLINE void prefetch(const char* first, Int bytes) {
  for (Int at = 0; at < bytes; at += line_bytes) __builtin_prefetch(first + at, 0, 3);
}

// Memory would idle while a batch of terms is added, so each batch asks for a later one. A longer
// burst than this stalls the processor until its first lines have come.
inline constexpr int burst_bytes = 32 * __BIGGEST_ALIGNMENT__, read_ahead_bytes = 4 * burst_bytes;
constexpr int batch_for(Size point_bytes) {
  return 256 * point_bytes <= burst_bytes ? 256 : 128 * point_bytes <= burst_bytes ? 128 : 64;
}

// A kernel may leave a long row early, and the processor then cannot guess where the next starts.
GRIDLOOM_INLINE void expect_row(Word first, Int bytes) {
  for (Int at = 0; bytes >= 512 && at < lesser<Int>(bytes / 2, 2048); at += 64)
    __builtin_prefetch(reinterpret_cast<const char*>(first + at));
}

template <class T>
struct RowReader {
  GRIDLOOM_INLINE T read(const char* row, Int j, Int) { return reinterpret_cast<const T*>(row)[j]; }
};

template <class T>
GRIDLOOM_INLINE T read_only(const T* address) {
  return *address;
}

template <class T>
GRIDLOOM_INLINE void store_element(T* place, const T& value) {
  *place = value;
}

static thread_local char* running_shared;
GRIDLOOM_INLINE char* shared_memory() { return running_shared; }
GRIDLOOM_INLINE void barrier() { running->barrier(); }

// ---- For Scatter ----

template <class T>
GRIDLOOM_INLINE T peek(const T* place) {
  return __atomic_load_n(place, __ATOMIC_RELAXED);
}
GRIDLOOM_INLINE void fence(Sharing sharing) {
  if (sharing != Sharing::alone) __atomic_thread_fence(__ATOMIC_ACQ_REL);
}

template <class T>
GRIDLOOM_INLINE T compare_and_swap(T* place, T expected, T wanted, Sharing sharing) {
  if (sharing != Sharing::alone) return __sync_val_compare_and_swap(place, expected, wanted);
  const T seen = peek(place);
  if (seen == expected) *place = wanted;
  return seen;
}

template <class T>
GRIDLOOM_INLINE T atomic_add(T* place, T amount, Sharing sharing) {
  if (sharing != Sharing::alone) return __atomic_fetch_add(place, amount, __ATOMIC_RELAXED);
  asm volatile("");  // or the loop around it might be vectorised
  return (*place += amount) - amount;
}

template <int N>
GRIDLOOM_INLINE void add_with_peers(const void*, const int (&amounts)[N], auto add) {
  GRIDLOOM_UNROLL
  for (int i = 0; i < N; ++i) add(i, amounts[i]);
}

template <class T>
GRIDLOOM_INLINE T atomic_max(T* place, T value, Sharing sharing) {
  for (T seen = peek(place);;) {
    const T expected = seen;
    if (seen >= value || (seen = compare_and_swap(place, seen, value, sharing)) == expected)
      return seen;
  }
}

GRIDLOOM_INLINE int lane_of(const abi::Header& header) { return header.part; }
GRIDLOOM_INLINE Word take_slot(Word* cursors, int owner) {
  return atomic_add(cursors + owner, Word{1}, Sharing::alone);
}

}  // namespace gridloom
