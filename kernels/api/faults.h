// How a kernel fails: it records the cause, and its thread leaves the pass.
#pragma once

#include "kernels/api/position.h"
#ifdef __CUDACC_RTC__
#include "kernels/cuda/runtime.h"
#else
#include "kernels/cpu/runtime.h"
#endif

namespace gridloom {

// Which parameter of which call of a pass, at which point.
template <int N>
struct Site {
  int call;
  int parameter;
  Position<N> point;
};

// For parameter types that do not say how many axes the range has.
using Caller = Site<abi::max_axes>;

template <int N>
[[noreturn]] __attribute__((noinline)) void fail_index(abi::FaultKind kind, Caller caller,
                                                       Position<N> index, Position<N> extents) {
  if (abi::Fault* fault = claim_fault(kind)) {
    fault->call = caller.call;
    fault->parameter = caller.parameter;
    fault->axes = N;
    for (int axis = 0; axis < abi::max_axes; ++axis) fault->point[axis] = caller.point.at[axis];
    for (int axis = 0; axis < N; ++axis) {
      fault->index[axis] = index.at[axis];
      fault->extent[axis] = extents.at[axis];
    }
  }
  abandon();
}

template <int N>
[[noreturn]] GRIDLOOM_INLINE void fail_access(abi::FaultKind kind, Site<N> site,
                                              Position<N> index) {
  Caller caller{site.call, site.parameter};
  each<N>([&]<int A>(Number<A>) { caller.point.at[A] = site.point.at[A]; });
  fail_index<N>(kind, caller, index, {});
}

template <int N>
GRIDLOOM_INLINE void check_index(const Caller& caller, Position<N> index, Position<N> extents) {
  bool is_outside = false;
  each<N>(
      [&]<int A>(Number<A>) { is_outside |= (index.at[A] < 0) | (index.at[A] >= extents.at[A]); });
  if (__builtin_expect(is_outside, false))
    fail_index(abi::FaultKind::index, caller, index, extents);
}

template <int N>
GRIDLOOM_INLINE Int extent_on(Int axis, Position<N> extents, const Caller& caller) {
  if (axis < 0 || axis >= N) fail_index<N>(abi::FaultKind::axis, caller, {{axis}}, {});
  return extents.at[axis];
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
