// How a buffer is divided among the workers, and how a worker stores its box.
#pragma once

#include <vector>

#include <optional>

#include "server/core/view.h"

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
  // Each worker's part of a new array, if they are not all the same.
  std::vector<double> shares;
  // For a job that was written for another number of workers.
  bool ignores_weights = false;
};

// A user's wish for an array's layout.
struct Placement {
  std::optional<std::vector<Int>> axes;  // that may be split
  std::vector<double> weights;           // one for each worker
};

// A grid of boxes, which go to the workers in C order. Any further workers hold nothing.
struct Layout {
  Dims shape;
  Dims grid;
  bool replicated = false;  // one box, which every worker holds
  // Where the boxes start, axis after axis, and each axis ends. Empty if they are nearly equal.
  std::vector<Int> cuts;

  // The grid of least surface whose shards are large enough. An array too small for two shards is
  // replicated.
  static Layout choose(const Dims& shape, const Target& target);
  // Refuses a wish that makes no sense.
  static Layout place(const Dims& shape, const Target& target, const Placement& placement);
  // Splits these axes alone, as far as `least_elements` allows.
  static Layout along(const Dims& shape, const PerAxis<bool>& axes, const Target& target,
                      Int least_elements);
  static Layout whole(const Dims& shape) { return {shape, Dims::filled(shape.size(), 1), true}; }
  // From each axis's starts and end.
  static Layout cut(const std::vector<std::vector<Int>>& cuts, bool replicated);
  static Layout on_first_worker(const Dims& shape);

  int cells() const { return static_cast<int>(product(grid)); }
  Box box_of(int worker) const;
  Box largest_box() const;
  Int start_of(int axis, Int part) const;
  std::vector<Int> cuts_on(int axis) const;
  // With one axis cut at other places, into as many parts.
  Layout with_cuts(int axis, std::vector<Int> starts) const;
  // How the shards divide a view, in the workers' order, if its axes allow that.
  std::optional<Layout> seen_through(const View& view) const;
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

  // Whether each row of a padded frame starts 16 bytes.
  static bool aligns(Int row_bytes, int element_size) {
    return row_bytes % 16 == 0 || (row_bytes >= least_aligned_row && 16 % element_size == 0);
  }

  static Frame dense(const Box& box, int element_size);
  // The element at `aligned_column` starts 16 bytes in each padded row, and a cache line in long
  // ones.
  static Frame padded(const Box& box, int element_size, Int aligned_column);
  // Padded, and on a CPU with its planes spread if they are large.
  static Frame on(DeviceKind device, const Box& box, int element_size, Int aligned_column);

  // With a wider stride on this axis, so that neighbours along it use other sets of a CPU's cache.
  Frame spread(int axis) const;

  Int offset_of(const Dims& position) const;
};

}  // namespace gridloomd
