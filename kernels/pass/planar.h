// A record whose fields lie apart, each in a row of its own. A CPU's chain keeps them so, because a
// loop over whole records does not vectorise.
#pragma once

#include "kernels/api/signature.h"

namespace gridloom {

// Its fields all have 4 bytes, or all 8.
template <class T>
struct Planar {
  static constexpr int fields = greater(field_count<T>(), 1), width = sizeof(T) / fields;
  using Unit = typename Choose<width == 8, Word, unsigned>::type;

  static GRIDLOOM_INLINE T load(const char* first, Int stride) {
    T record;
    each<fields>([&]<int I>(Number<I>) GRIDLOOM_INLINED {
      reinterpret_cast<Unit*>(&record)[I] = *reinterpret_cast<const Unit*>(first + I * stride);
    });
    return record;
  }
  static GRIDLOOM_INLINE void store(const T& record, char* first, Int stride) {
    each<fields>([&]<int I>(Number<I>) GRIDLOOM_INLINED {
      *reinterpret_cast<Unit*>(first + I * stride) = reinterpret_cast<const Unit*>(&record)[I];
    });
  }
};

}  // namespace gridloom
