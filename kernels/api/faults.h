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
struct Caller {
  int call, parameter;
  Int p0, p1, p2, p3, p4, p5;  // g++ would keep an array in memory

  template <int N>
  static GRIDLOOM_INLINE Caller at(const Site<N>& site) {
    const Int* const p = site.point.at;
    return {site.call, site.parameter, p[0], p[1 % N], p[2 % N], p[3 % N], p[4 % N], p[5 % N]};
  }
};

template <int N, int... A>
GRIDLOOM_INLINE void note(Int* to, const Position<N>& from, Sequence<A...>) {
  ((to[A] = from.at[A]), ...);
}

// It is inlined and copies number by number, or else the parameter would have to live in memory.
template <int N>
[[noreturn]] GRIDLOOM_INLINE void fail_index(abi::FaultKind kind, const Caller& caller,
                                             Position<N> index, Position<N> extents) {
  if (abi::Fault* fault = claim_fault(kind)) {
    fault->call = caller.call;
    fault->parameter = caller.parameter;
    fault->axes = N;
    note<abi::max_axes>(fault->point,
                        {{caller.p0, caller.p1, caller.p2, caller.p3, caller.p4, caller.p5}},
                        UpTo<abi::max_axes>{});
    note(fault->index, index, UpTo<N>{});
    note(fault->extent, extents, UpTo<N>{});
  }
  abandon();
}

template <int N>
[[noreturn]] GRIDLOOM_INLINE void fail_access(abi::FaultKind kind, Site<N> site,
                                              Position<N> index) {
  fail_index<N>(kind, Caller::at(site), index, {});
}

template <int N>
GRIDLOOM_INLINE void check_index(const Caller& caller, Position<N> index, Position<N> extents) {
  const bool is_outside = [&]<int... A>(Sequence<A...>) GRIDLOOM_INLINED {
    return ((Word(index.at[A]) >= Word(extents.at[A])) || ...);
  }(UpTo<N>{});
  if (is_outside) fail_index(abi::FaultKind::index, caller, index, extents);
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
