// One thread's patch of a streaming tile: where it lies, and its ways to memory and to other
// threads.
#pragma once

#include "kernels/pass/fields.h"

namespace gridloom {

template <int Rows, int Columns>
GRIDLOOM_INLINE void for_cells(auto action) {
#pragma unroll
  for (int r = 0; r < Rows; ++r) {
#pragma unroll
    for (int c = 0; c < Columns; ++c) action(r, c);
  }
}

GRIDLOOM_INLINE bool within(int at, abi::Span span) { return (at >= span.low) & (at < span.high); }

// Makes the compiler keep a value, where it would work it out again in each tick.
template <class T>
GRIDLOOM_INLINE T remembered(T value) {
  if constexpr (sizeof(T) == 8) {
    asm volatile("" : "+l"(value));
  } else {
    asm volatile("" : "+r"(value));
  }
  return value;
}

// Runs `action` behind a real branch, which is free when it is not taken. Selects would not be.
GRIDLOOM_INLINE void rarely(bool condition, auto action) {
  if (__builtin_expect(condition, false)) {
    asm volatile("");
    action();
  }
}

// The value that the thread `distance` lanes on has. Unlike the intrinsics, this is not volatile,
// so the compiler drops it where the kernel does not read that neighbour.
template <class T>
GRIDLOOM_INLINE T from_lane(int distance, const T& value) {
  int parts[(sizeof(T) + 3) / 4] = {};
  memcpy(parts, &value, sizeof value);
  GRIDLOOM_UNROLL
  for (int& part : parts) {
    if (distance < 0)
      asm("shfl.sync.up.b32 %0, %1, %2, 0, -1;" : "=r"(part) : "r"(part), "r"(-distance));
    if (distance > 0)
      asm("shfl.sync.down.b32 %0, %1, %2, 31, -1;" : "=r"(part) : "r"(part), "r"(distance));
  }
  return from_bytes<T>(parts);
}

template <abi::StreamShape Shape>
struct Patch {
  static constexpr int R = Shape.thread_rows, C = Shape.thread_columns;
  static constexpr bool has_planes = Shape.along[abi::planes] >= 0,
                        has_rows = Shape.along[abi::rows] >= 0;
  static constexpr int tile_rows = has_rows ? R * Shape.warps : 1, tile_columns = 32 * C;
  // Elements of one access.
  template <class T>
  static constexpr int pack = 16 % sizeof(T) == 0 ? lesser<int>(C, 16 / sizeof(T)) : 1;
  // A bit for each cell, row by row.
  using Cells = unsigned;
  static_assert(R * C <= 32);

  const abi::Header& header;
  const Word* words;
  int row, column;  // of its first cell
  abi::Span chunk;  // the planes that its tile stores
  Cells readable, kept;
  bool is_calm;  // no cell of its warp is near an edge, as far as rows and columns go

  static constexpr int along(int axis) { return Shape.along[axis]; }

  GRIDLOOM_INLINE Cells cells_where(auto holds) const {
    Cells cells = 0;
    for_cells<R, C>([&](int r, int c) {
      cells |= Cells((!has_rows || holds(abi::rows, row + r)) & holds(abi::columns, column + c))
               << (r * C + c);
    });
    return cells;
  }

  // Returns false for a warp beyond the last tile.
  GRIDLOOM_INLINE bool find_place(unsigned block) {
    // The shuffle tells the compiler that all lanes agree, and so never part.
    const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0), lane = threadIdx.x % 32;
    unsigned tile = has_rows ? block : block * Shape.warps + warp;
    int first[abi::stream_axes] = {};
    abi::Span middle[abi::stream_axes] = {};
    GRIDLOOM_UNROLL
    for (int axis = abi::columns; axis >= 0; --axis) {
      if (Shape.along[axis] < 0) continue;
      const abi::Tiling& tiling = header.tiling[axis];
      const int low = tiling.own.low + tile % tiling.tiles * tiling.pitch;
      tile /= tiling.tiles;
      first[axis] = low - tiling.margin;
      middle[axis] = {low, lesser(low + tiling.pitch, tiling.own.high)};
    }
    chunk = has_planes ? middle[abi::planes] : abi::Span{0, 1};
    row = has_rows ? first[abi::rows] + warp * R : 0;
    column = first[abi::columns] + lane * C;
    readable = remembered(
        cells_where([&](int axis, int at) { return within(at, header.tiling[axis].readable); }));
    kept = remembered(cells_where([&](int axis, int at) { return within(at, middle[axis]); }));
    const abi::Span rows = header.tiling[abi::rows].calm,
                    columns = header.tiling[abi::columns].calm;
    is_calm = first[abi::columns] >= columns.low &&
              first[abi::columns] + tile_columns <= columns.high &&
              (!has_rows || (row >= rows.low && row + R <= rows.high));
    return tile == 0;
  }

  GRIDLOOM_INLINE bool is_near_edge(int plane) const {
    return !is_calm | (has_planes && !within(plane, header.tiling[abi::planes].calm));
  }

  // By the axes of the tile; 0 on a missing one.
  GRIDLOOM_INLINE Int word_on(int word0, int axis) const {
    return Shape.along[axis] < 0 ? 0 : Int(words[word0 + Shape.along[axis]]);
  }

  // Goes through an array's planes, one with each call of next().
  template <class T, int Word0, int Which>
  struct Cursor {
    static constexpr int strides =
        Word0 + abi::stride_word + (Which == abi::write_word ? Shape.axes : 0);
    char* first;

    GRIDLOOM_INLINE void start(const Patch& patch, int plane) {
      first =
          remembered(reinterpret_cast<char*>(patch.words[Word0 + Which]) +
                     plane * patch.word_on(strides, abi::planes) +
                     patch.row * patch.word_on(strides, abi::rows) + patch.column * Int{sizeof(T)});
    }

    // Calls move(pack, r, c) for each pack with any of these cells. It may stick out of a row at
    // either end, and shards are padded for that.
    GRIDLOOM_INLINE void next(const Patch& patch, Cells cells, auto move) {
      for_cells<R, C / pack<T>>([&](int r, int p) {
        const int c = p * pack<T>;
        char* const address = first + r * patch.word_on(strides, abi::rows) + c * sizeof(T);
        __builtin_assume(__isGlobal(address));
        const bool is_wanted = cells >> (r * C + c) & ((1U << pack<T>)-1);
        if constexpr (WideRecord<T> && C == 1 && Which == abi::write_word) {
          Pack<T, 1> record;
          move(record, r, c);
          store_together(reinterpret_cast<T*>(address), record.at[0], is_wanted);
        } else if (is_wanted) {
          move(*reinterpret_cast<Pack<T, pack<T>>*>(address), r, c);
        }
      });
      first += patch.word_on(strides, abi::planes);
    }

    // Asks the cache for these cells' rows, in the plane after the next.
    GRIDLOOM_INLINE void expect_following(const Patch& patch, Cells cells) const {
      GRIDLOOM_UNROLL
      for (int r = 0; r < R; ++r) {
        const char* const address =
            first + patch.word_on(strides, abi::planes) + r * patch.word_on(strides, abi::rows);
        if (cells >> r * C & 1) asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
      }
    }
  };

  // Gives the value's constant to the cells that lie beyond an edge that has one. With a rim, which
  // starts this many rows and columns before the patch, only that needs it.
  template <abi::ValueShape Of, int R0 = 0, int C0 = 0, class T, int Height, int Width>
  GRIDLOOM_INLINE void fill(T (&cells)[Height][Width], int plane) const {
    const auto beyond = [&](int axis, int at) {
      return Of.filled[axis] && unsigned(at) >= unsigned(header.tiling[axis].extent);
    };
    for_cells<Height, Width>([&](int r, int c) {
      const bool outside = beyond(abi::planes, plane) | beyond(abi::rows, row + r - R0) |
                           beyond(abi::columns, column + c - C0);
      const bool is_filled =
          Height * Width > R * C && within(r, {R0, R0 + R}) && within(c, {C0, C0 + C});
      cells[r][c] = outside && !is_filled ? fill_at<T>(words + Of.fill_word) : cells[r][c];
    });
  }

  // Row r of this patch in shared memory. Each plane there has the rim's rows to spare at its ends.
  template <abi::ValueShape Of, class T>
  GRIDLOOM_INLINE Pack<T, C>& shared_row(int plane, int r) const {
    constexpr int height = Of.rim_below + tile_rows + Of.rim_above;
    const int slot = unsigned(plane + Of.slots * 1024) % Of.slots;
    const int line = slot * height + Of.rim_below + threadIdx.x / 32 * R + r;
    return reinterpret_cast<Pack<T, C>*>(shared_memory() +
                                         Of.shared_offset)[line * 32 + threadIdx.x % 32];
  }

  template <abi::ValueShape Of, class T>
  GRIDLOOM_INLINE void share(const T (&cells)[R][C], int plane) const {
    GRIDLOOM_UNROLL
    for (int r = 0; r < R; ++r) {
      if (r >= Of.rim_above && r < R - Of.rim_below) continue;
      shared_row<Of, T>(plane, r) = from_bytes<Pack<T, C>>(cells[r]);
    }
  }
};

// One cell of a patch, as a stage's call sees it.
template <abi::StreamShape Shape, abi::StageShape Of>
struct Spot {
  const Patch<Shape>& patch;
  int plane, r, c;

  GRIDLOOM_INLINE int place(int part, int axis) const {
    return int(patch.word_on(Of.place_word + part * Shape.axes, axis));
  }

  // Of the element that a periodic image stands for.
  GRIDLOOM_INLINE int position(int axis) const {
    const int at = axis == abi::planes ? plane
                   : axis == abi::rows ? patch.row + r
                                       : patch.column + c;
    if (!Shape.periodic[axis]) return at;
    const int extent = patch.header.tiling[axis].extent;
    return at < 0 ? at + extent : at >= extent ? at - extent : at;
  }

  GRIDLOOM_INLINE bool is_in_range() const {
    bool inside = true;
    GRIDLOOM_UNROLL
    for (int axis = 0; axis < abi::stream_axes; ++axis) {
      if (Shape.along[axis] < 0) continue;
      inside &= within(position(axis), {place(abi::place_low, axis), place(abi::place_high, axis)});
    }
    return inside;
  }

  // Whether launch-by-launch execution makes this call, and no other tile stands for it.
  GRIDLOOM_INLINE bool is_real() const {
    return within(plane, patch.chunk) & (patch.kept >> (r * patch.C + c) & 1) &
           (!Of.partial || is_in_range());
  }

  GRIDLOOM_INLINE Position<Shape.axes> extents() const {
    return from_bytes<Position<Shape.axes>>(patch.words + Of.place_word +
                                            abi::place_extent * Shape.axes);
  }

  // In the call's own range.
  GRIDLOOM_INLINE Position<Shape.axes> point() const {
    Position<Shape.axes> point;
    GRIDLOOM_UNROLL
    for (int axis = 0; axis < abi::stream_axes; ++axis) {
      if (Shape.along[axis] >= 0)
        point.at[Shape.along[axis]] = position(axis) - place(abi::place_origin, axis);
    }
    return point;
  }
};

}  // namespace gridloom
