// Combines an array's halves until one element is left, so that each step is a loop of vectors.
#pragma once

#include "kernels/api/support.h"

namespace gridloom {

template <int N, class T>
GRIDLOOM_INLINE T halve(T* terms, auto combine) {
  if constexpr (N == 1) {
    return terms[0];
  } else {
#ifndef __CUDACC_RTC__
#pragma GCC unroll 1  // g++ would unroll a short loop before it could vectorise it
#endif
    for (int i = 0; i < N / 2; ++i) terms[i] = combine(terms[i], terms[i + (N + 1) / 2]);
    return halve<(N + 1) / 2>(terms, combine);
  }
}

}  // namespace gridloom
