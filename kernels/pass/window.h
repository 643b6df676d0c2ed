// Near, for a sweep: it reads straight from memory, and applies the edge rules as it does.
#pragma once

#include "kernels/pass/fields.h"

namespace gridloom {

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

  // The same as all bits or none, without a choice, which g++ would turn into a branch.
  GRIDLOOM_INLINE Int beyond(Int offset) const {
    const Int at = anchor + shift + offset;
    return edge == abi::Edge::constant ? (at | (extent - 1 - at)) >> 63 : 0;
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

template <class T, int Axes>
struct Neighbourhood {
  const char* anchor;
  Axis along[Axes];
  T fill;
  Site<Axes> site;

  GRIDLOOM_INLINE void fail(Position<Axes> offset) const {
    fail_access(abi::FaultKind::offset, site, offset);
  }

  GRIDLOOM_INLINE T read(Position<Axes> offset) const { return read(UpTo<Axes>{}, offset); }

  template <int... A>
  GRIDLOOM_INLINE T read(Sequence<A...>, Position<Axes> offset) const {
#ifndef __CUDACC_RTC__
    // A row near a constant edge vectorises with masked loads, for which g++ wants one comparison.
    if (const Axis& last = along[Axes - 1];
        last.edge == abi::Edge::constant && last.stride == sizeof(T)) {
      const Int outside = ((A + 1 < Axes ? along[A].beyond(offset.at[A]) : 0) | ...);
      const char* const place =
          (anchor + ... +
           ((A + 1 < Axes ? along[A].source(int(offset.at[A])) : offset.at[A]) * along[A].stride));
      return Word(last.anchor + offset.at[Axes - 1]) < Word(last.extent & ~outside)
                 ? *reinterpret_cast<const T*>(place)
                 : fill;
    }
#endif
    // Loading first and choosing after leaves no branch, so neighbouring points share their loads.
    const char* address = (anchor + ... + (along[A].source(int(offset.at[A])) * along[A].stride));
    const T value = read_only(reinterpret_cast<const T*>(address));
    return (along[A].is_filled(int(offset.at[A])) | ...) ? fill : value;
  }
};

// An array in memory, for `Near`.
template <class P, int Word0, abi::Stride Known, bool Narrow, abi::Edge... Edges>
struct Window;

template <class T, int... Radius, int Word0, abi::Stride Known, bool Narrow, abi::Edge... Edges>
struct Window<Near<T, Radius...>, Word0, Known, Narrow, Edges...> : Passive {
  using P = Near<T, Radius...>;
  static constexpr bool is_window = true,
                        has_constant_edges =
                            ((Edges == abi::Edge::constant || Edges == abi::Edge::open) && ...);

  static constexpr int radius(int axis) {
    constexpr int radii[] = {Radius...};
    return radii[axis];
  }

  template <class V>
  static GRIDLOOM_INLINE P bind(P*, Held&, Total&, const V& visit, int call, int parameter) {
    return make(visit, {call, parameter, visit.point()}, UpTo<P::axes>{});
  }

  template <class V, int... A>
  static GRIDLOOM_INLINE P make(const V& visit, Site<P::axes> site, Sequence<A...>) {
    const T fill = fill_at<Bare<T>>(visit.words + Word0 + abi::stride_word + P::axes);
    return {
        {visit.template anchor_address<T, Known>(Word0, abi::read_word),
         {Axis{visit.anchor.at[A], visit.shift_on(A),
               visit.template stride<T, Known>(Word0, abi::read_word, A), visit.header.extent[A],
               V::inside || Radius == 0 ? abi::Edge::open : Edges, Narrow}...},
         fill,
         site}};
  }
};

}  // namespace gridloom
