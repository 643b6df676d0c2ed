// Positions on several axes, and their arithmetic.
#pragma once

#include "kernels/api/support.h"

namespace gridloom {

template <int N>
struct Position {
  Int at[N];
};

template <int N, class... I>
GRIDLOOM_INLINE Position<N> position_of(I... indices) {
  static_assert(sizeof...(I) == N, "give one index per axis");
  static_assert(!(Floating<I> || ...), "indices are integers");
  return {{Int(indices)...}};
}

template <int N>
GRIDLOOM_INLINE Int dot(Position<N> a, Position<N> b) {
  Int sum = 0;
  each<N>([&]<int A>(Number<A>) GRIDLOOM_INLINED { sum += a.at[A] * b.at[A]; });
  return sum;
}

template <int N>
GRIDLOOM_INLINE constexpr Int volume(Position<N> extents) {
  Int points = 1;
  [&]<int... A>(Sequence<A...>) GRIDLOOM_INLINED { ((points *= extents.at[A]), ...); }(UpTo<N>{});
  return points;
}

// In C order, as are the next two.
template <int N>
GRIDLOOM_INLINE Position<N> dense_strides(Position<N> extents, Int size) {
  Position<N> strides;
  each<N>([&]<int A>(Number<A>) GRIDLOOM_INLINED {
    strides.at[N - 1 - A] = size;
    size *= extents.at[N - 1 - A];
  });
  return strides;
}

template <int N>
GRIDLOOM_INLINE Int flat(Position<N> position, Position<N> extents) {
  return dot(position, dense_strides(extents, 1));
}

template <int N, class I>
GRIDLOOM_INLINE Position<N> unflattened(I index, Position<N> extents) {
  Position<N> position;
  each<N - 1>([&]<int A>(Number<A>) GRIDLOOM_INLINED {
    position.at[N - 1 - A] = index % I(extents.at[N - 1 - A]);
    index /= I(extents.at[N - 1 - A]);
  });
  position.at[0] = index;
  return position;
}

}  // namespace gridloom
