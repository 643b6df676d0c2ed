// When a GPU's tile makes each value of a chain, where it keeps it, and how tiles cover a box.
// The terms are those of kernels/cuda/stream.h.
#pragma once

#include "server/plan/form.h"

namespace gridloomd {

struct StreamSchedule {
  abi::StreamShape shape;
  std::vector<abi::ValueShape> values;
  std::vector<abi::StageShape> stages;
  std::vector<std::vector<abi::UseShape>> uses;
  std::array<int, abi::stream_axes> width, below, above;  // of a tile, and of its margins
  int shared_bytes = 0;
  int total_bytes = 0;  // of a thread's accumulators
  int barriers = 0;     // per tick

  int threads() const { return 32 * shape.warps; }
  int tiles_per_block() const { return shape.along[abi::rows] < 0 ? shape.warps : 1; }
  int warm_up() const { return shape.last_tick - shape.first_tick; }
  // Whether a tile is wider than its margins.
  bool has_middle() const;
};

StreamSchedule schedule_stream(const Form& form);

struct StreamTiles {
  std::array<abi::Tiling, abi::stream_axes> tiling;  // without its calm spans
  Int blocks;
  Int ticks;  // of each
};

// Cuts the planes into as many chunks as fill a GPU that runs `resident_blocks` at once.
StreamTiles cut_tiles(const StreamSchedule& schedule, const Chain& chain, const Box& own,
                      const Dims& shape, int resident_blocks);

}  // namespace gridloomd
