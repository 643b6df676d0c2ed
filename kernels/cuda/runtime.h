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
inline abi::Fault* claim_fault(abi::FaultKind kind) {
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

// Tells the compiler that no store of this pass changes the value, so loads can move up.
template <class T>
GRIDLOOM_INLINE T read_only(const T* address) {
  if constexpr (Real<T> && !same<T, bool>) {
    return __ldg(address);
  } else {
    return *address;
  }
}

}  // namespace gridloom
