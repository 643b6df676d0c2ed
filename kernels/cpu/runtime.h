// What the kernel API needs from a CPU. cuda/runtime.h has the same names.
#pragma once

#include "kernels/api/support.h"

#define GRIDLOOM_EXPORT extern "C" __attribute__((visibility("default")))
#define GRIDLOOM_EXPORT_DATA GRIDLOOM_EXPORT

extern "C" int printf(const char*, ...);

namespace gridloom {

// The pass that this thread is running.
static thread_local const abi::Header* running;

GRIDLOOM_INLINE void enter(const abi::Header& header) { running = &header; }
GRIDLOOM_INLINE bool is_silent() { return running->silent; }

// Returns the record to fill in, if this is the first fault.
inline abi::Fault* claim_fault(abi::FaultKind kind) {
  running->fault->kind = kind;  // each thread has its own
  running->fault->tag = running->tag;
  return running->fault;
}

[[noreturn]] inline void abandon() {
  running->abandon();
  __builtin_unreachable();
}

template <class T>
GRIDLOOM_INLINE T read_only(const T* address) {
  return *address;
}

}  // namespace gridloom
