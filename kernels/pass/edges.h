// The edge rules of Near, and what its fields have in common in every kind of sweep.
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

// An array in memory, for `Near`. pass/window.h and cpu/row_window.h each define it.
template <class P, int Word0, abi::Stride Known, bool Narrow, abi::Edge... Edges>
struct Window;

template <class T, int Word0, int... Radius>
struct Windowed : Passive {
  using P = Near<T, Radius...>;
  static constexpr bool is_window = true;

  static constexpr int radius(int axis) {
    constexpr int radii[] = {Radius...};
    return radii[axis];
  }
  static GRIDLOOM_INLINE const Word* fill_words(const Word* words) {
    return words + Word0 + abi::stride_word + P::axes;
  }
};

}  // namespace gridloom
