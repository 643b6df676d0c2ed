// How a kernel fails: it records the cause, and its thread leaves the pass.
#pragma once

#include "kernels/api/support.h"
#ifdef __CUDACC_RTC__
#include "kernels/cuda/runtime.h"
#else
#include "kernels/cpu/runtime.h"
#endif

namespace gridloom {

template <int N>
struct Position {
  Int at[N];
};

// Which parameter of which call of a pass, at which point.
template <int N>
struct Site {
  int call;
  int parameter;
  Position<N> point;
};

template <int N>
[[noreturn]] __attribute__((noinline)) void fail_access(abi::FaultKind kind, Site<N> site,
                                                        Position<N> index) {
  if (abi::Fault* fault = claim_fault(kind)) {
    fault->call = site.call;
    fault->parameter = site.parameter;
    for (int axis = 0; axis < N; ++axis) {
      fault->index[axis] = index.at[axis];
      fault->point[axis] = site.point.at[axis];
    }
  }
  abandon();
}

[[noreturn]] __attribute__((noinline)) inline void fail_assertion(const char* text, int line) {
  if (abi::Fault* fault = claim_fault(abi::FaultKind::assertion)) {
    fault->line = line;
    Size length = 0;
    for (; length + 1 < sizeof fault->text && text[length]; ++length) {
      fault->text[length] = text[length];
    }
    fault->text[length] = 0;
  }
  abandon();
}

}  // namespace gridloom
