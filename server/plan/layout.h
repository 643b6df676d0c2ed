// How a buffer is divided among the workers, and how a worker stores its box.
#pragma once

#include <vector>

#include "server/core/box.h"

namespace gridloomd {

// What plans are made for. The workers may be pretend ones.
struct Target {
  int workers = 1;
  Int min_shard_elements = 1;
  DeviceKind device = DeviceKind::cpu;
  // Of one worker, for the cost model.
  int cores = 1;              // threads, or multiprocessors
  Int cache_bytes = 1 << 20;  // of each
  int shared_bytes = 0;       // of each
  double latency = 10e-6;     // seconds, of an exchange
};

// A grid of boxes, which go to the workers in C order. Any further workers hold nothing.
struct Layout {
  Dims shape;
  Dims grid;
  bool replicated = false;  // one box, which every worker holds

  // The grid of least surface whose shards are large enough. An array too small for two shards is
  // replicated.
  static Layout choose(const Dims& shape, const Target& target);
  static Layout on_first_worker(const Dims& shape);

  int cells() const { return static_cast<int>(product(grid)); }
  Box box_of(int worker) const;
  // The workers that hold a part of `box`, in order.
  std::vector<int> holders(const Box& box, int workers) const;

  auto operator<=>(const Layout&) const = default;
};

// A halo, or a stencil's reach.
struct Margin {
  Dims below, above;
  PerAxis<bool> wraps;  // the margin goes on beyond the edge, as a periodic image

  static Margin none(int axes);

  bool empty() const;
  bool covers(const Margin& other) const { return widened(other) == *this; }
  Margin widened(const Margin& other) const;
  // `box` and its margin, within `shape` on the axes that do not wrap.
  Box around(const Box& box, const Dims& shape) const;

  auto operator<=>(const Margin&) const = default;
};

// Where the elements of a box lie in one allocation.
struct Frame {
  Box box;
  Dims strides;  // in bytes, as are the next two
  Int lead = 0;  // before the first element
  Int bytes = 0;

  // Rows of this many bytes are padded.
  static constexpr Int least_aligned_row = 256;

  static Frame dense(const Box& box, int element_size);
  // The element at `aligned_column` starts 16 bytes in each padded row, and a cache line in long
  // ones.
  static Frame padded(const Box& box, int element_size, Int aligned_column);

  Int offset_of(const Dims& position) const;
};

}  // namespace gridloomd
