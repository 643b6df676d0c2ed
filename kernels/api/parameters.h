// The parameter types through which a kernel sees arrays.
//
// The loop around a kernel builds these afresh for each point, mostly from constants. Once the
// kernel is inlined they dissolve, with the checks and the edge rules that cannot apply.
#pragma once

#include "kernels/api/faults.h"

namespace gridloom {

// This point's element, only to assign. Left unassigned, it becomes 0.
template <class T>
struct Out {
  T* element;

  GRIDLOOM_INLINE explicit Out(T* element) : element(element) {}
  Out(const Out&) = default;
  GRIDLOOM_INLINE const Out& operator=(const T& value) const {
    *element = value;
    return *this;
  }
  // `a = b = value` assigns to both. NOLINTNEXTLINE(bugprone-unhandled-self-assignment)
  GRIDLOOM_INLINE const Out& operator=(const Out& other) const { return *this = *other.element; }
};

// This point's position in the whole range.
template <int N>
struct Index {
  static_assert(N >= 1 && N <= abi::max_axes, "Index takes 1 to 6 axes");
  Site<N> site;
  Position<N> extents;

  GRIDLOOM_INLINE long operator[](Int axis) const { return site.point.at[checked(axis)]; }
  GRIDLOOM_INLINE long extent(Int axis) const { return extents.at[checked(axis)]; }

  GRIDLOOM_INLINE Int checked(Int axis) const {
    if (axis < 0 || axis >= N) fail_access(abi::FaultKind::axis, site, Position<N>{{axis}});
    return axis;
  }
};

// Where a Near finds its elements. Each kind of loop defines this, with:
//   T read(Position<Axes> offset) const     for an offset within the radius
//   void fail(Position<Axes> offset) const  for one beyond it
template <class T, int Axes>
struct Neighbourhood;

// The neighbours of this point, within a radius per axis.
template <class T, int... Radius>
struct Near {
  static constexpr int axes = sizeof...(Radius);
  static_assert(axes >= 1 && axes <= abi::max_axes,
                "Near takes one radius for each of 1 to 6 axes");
  static_assert(((Radius >= 0) && ...), "a radius cannot be negative");

  Neighbourhood<Bare<T>, axes> around;

  template <class... Offset>
  GRIDLOOM_INLINE Bare<T> operator()(Offset... offset) const {
    static_assert(sizeof...(Offset) == axes, "Near takes one offset per axis");
    static_assert(!(Floating<Offset> || ...), "offsets are integers");
    if (((Int(offset) < -Radius || Int(offset) > Radius) || ...)) around.fail({{Int(offset)...}});
    return around.read({{Int(offset)...}});
  }
};

}  // namespace gridloom
