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

  // NOLINTNEXTLINE(misc-unconventional-assign-operator)
  GRIDLOOM_INLINE const Out& operator=(const T& value) const {
    *element = value;
    return *this;
  }
  // `a = b = value` assigns to both.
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

// One axis of the memory behind a Near. The points that a thread takes together share an anchor,
// and differ by a constant `shift`, so the compiler can see which of their reads are the same.
struct Axis {
  Int anchor;
  int shift;
  Int stride;  // in bytes
  Int extent;
  abi::Edge edge;
  bool narrow;  // so short that a read may pass both edges

  // The distances from the anchor to the first and last element, as far as any radius cares.
  GRIDLOOM_INLINE int lowest() const { return -int(lesser(anchor, Int{1} << 28)); }
  GRIDLOOM_INLINE int highest() const { return int(lesser(extent - 1 - anchor, Int{1} << 28)); }

  GRIDLOOM_INLINE bool is_filled(int offset) const {
    return edge == abi::Edge::constant && (shift + offset < lowest() || shift + offset > highest());
  }

  // How far from the anchor the element lies that stands at this offset.
  GRIDLOOM_INLINE Int source(int offset) const {
    const int at = shift + offset;
    if (edge == abi::Edge::open) return at;
    if (edge == abi::Edge::constant || edge == abi::Edge::edge) {
      return lesser(greater(at, lowest()), highest());
    }
    const int repeated = edge == abi::Edge::symmetric ? 1 : 0;
    if (narrow) {
      // Within one period, a reflection runs out and back.
      const Int period =
          edge == abi::Edge::wrap ? extent : greater(2 * (extent - 1 + repeated), Int{1});
      const Int phase = ((anchor + at) % period + period) % period;
      return (phase < extent ? phase : period - phase - repeated) - anchor;
    }
    if (edge == abi::Edge::wrap)
      return at + (at < lowest() ? extent : at > highest() ? -extent : 0);
    if (at < lowest()) return 2 * lowest() - at - repeated;
    return at > highest() ? 2 * highest() - at + repeated : at;
  }
};

// The neighbours of this point, within a radius per axis.
template <class T, int... Radius>
struct Near {
  static constexpr int axes = sizeof...(Radius);
  static_assert(axes >= 1 && axes <= abi::max_axes,
                "Near takes one radius for each of 1 to 6 axes");
  static_assert(((Radius >= 0) && ...), "a radius cannot be negative");

  const char* anchor;
  Axis along[axes];
  T fill;
  Site<axes> site;

  template <class... Offset>
  GRIDLOOM_INLINE T operator()(Offset... offset) const {
    static_assert(sizeof...(Offset) == axes, "Near takes one offset per axis");
    static_assert(!(Floating<Offset> || ...), "offsets are integers");
    return read(UpTo<axes>{}, Position<axes>{{Int(offset)...}});
  }

  template <int... A>
  GRIDLOOM_INLINE T read(Sequence<A...>, Position<axes> offset) const {
    if (((offset.at[A] < -Radius || offset.at[A] > Radius) || ...)) {
      fail_access(abi::FaultKind::offset, site, offset);
    }
    // Loading first and choosing after leaves no branch, so neighbouring points share their loads.
    const char* address = (anchor + ... + (along[A].source(int(offset.at[A])) * along[A].stride));
    const T value = read_only(reinterpret_cast<const T*>(address));
    return (along[A].is_filled(int(offset.at[A])) | ...) ? fill : value;
  }
};

}  // namespace gridloom
