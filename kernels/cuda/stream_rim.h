// How a thread of a streaming tile loads the cells around its patch, through the cache.
//
// Left to itself, the compiler works out each load's address and bounds anew in each tick, which
// takes twice the instructions of the stencil itself.
#pragma once

#include "kernels/cuda/stream_patch.h"

namespace gridloom {

template <abi::StreamShape Shape>
class Rim {
  using Own = Patch<Shape>;
  static constexpr int R = Own::R, C = Own::C, reach = Shape.rim;
  using Mask = typename Choose<greater(R, C) + 2 * reach <= 32, unsigned, Word>::type;

 public:
  GRIDLOOM_INLINE void start(const Own& patch) {
    const auto held = [&](int axis, int first, int count) {
      Mask mask = 0;
      GRIDLOOM_UNROLL
      for (int i = 0; i < count + 2 * reach; ++i)
        mask |= Mask(within(first - reach + i, patch.header.tiling[axis].readable)) << i;
      return remembered(mask);
    };
    rows_ = held(abi::rows, patch.row, R);
    columns_ = held(abi::columns, patch.column, C);
  }

  // The cells that lie this far from a cursor's. Those that a worker does not hold are zeros.
  template <class T>
  GRIDLOOM_INLINE Pack<T, C> load(const Own& patch, const auto& cursor, int planes, int r, int c,
                                  bool has_plane) const {
    const auto stride = [&](int axis) { return patch.word_on(cursor.strides, axis); };
    Word row = opaque(Word(cursor.first) + planes * stride(abi::planes));
    GRIDLOOM_UNROLL
    for (int i = 0; i < greater(r, -r); ++i)  // each row is one addition from the last
      row = opaque(r > 0 ? row + stride(abi::rows) : row - stride(abi::rows));
    const T* const address = static_cast<const T*>(__cvta_global_to_generic(row)) + c;

    constexpr int pack = Own::template pack<T>;
    Pack<T, pack> packs[C / pack] = {};
    GRIDLOOM_UNROLL
    for (int p = 0; p < C / pack; ++p) {
      const int first = c + p * pack + reach;
      const Mask all = (Mask{1} << pack) - 1, cells = first < 0 ? all >> -first : all << first;
      if (has_plane && (rows_ & Mask{1} << (r + reach)) != 0 && (columns_ & cells) != 0)
        packs[p] = reinterpret_cast<const Pack<T, pack>*>(address)[p];
    }
    return from_bytes<Pack<T, C>>(packs);
  }

 private:
  // Keeps the compiler from merging this value's arithmetic with that of its uses.
  static GRIDLOOM_INLINE Word opaque(Word value) {
    asm("" : "+l"(value));
    return value;
  }

  Mask rows_, columns_;  // a bit for each that the worker holds
};

}  // namespace gridloom
