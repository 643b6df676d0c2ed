// Where a CPU's sweep asks for memory before it reads it.
#pragma once

#include "kernels/cpu/row_window.h"

namespace gridloom {

// Of the planes that a Near reads, only the last is new to the cache. Its short rows, and those of
// the other arrays, come slowly among so many reads. So with each few points, the sweep asks for
// the same ones of the next row.
template <class Pass>
class NextRow {
 public:
  static constexpr int points = 64;

  // Not by each(): g++ drops the call of a lambda that only prefetches.
  template <class... F>
  static GRIDLOOM_INLINE void fetch(List<F...>, auto visit) {
    ++visit.anchor.at[Pass::template axis_at<Pass::axes - 2>];
    (fetch_field(F{}, visit), ...);
  }

 private:
  template <class P, int Word0, bool Narrow, abi::Edge... Edges>
  static GRIDLOOM_INLINE void fetch_field(
      Window<P, Word0, abi::Stride::unit, Narrow, Edges...> near, auto visit) {
    constexpr int planes = Pass::template axis_at<Pass::axes - 3>;
    visit.anchor.at[planes] += near.radius(planes);
    fetch_points<P, Word0>(visit);
  }
  template <class P, int Word0, abi::Start Start, bool Stores>
  static GRIDLOOM_INLINE void fetch_field(Element<P, Word0, abi::Stride::unit, Start, Stores>,
                                          auto visit) {
    if (Start == abi::Start::load) fetch_points<P, Word0>(visit);
  }
  static GRIDLOOM_INLINE void fetch_field(auto, auto) {}

  template <class P, int Word0>
  static GRIDLOOM_INLINE void fetch_points(const auto& visit) {
    using T = typename ElementOf<P>::type;
    prefetch(reinterpret_cast<const char*>(
                 visit.template address<T, abi::Stride::unit>(Word0, abi::read_word)),
             points * sizeof(T));
  }
};

}  // namespace gridloom
