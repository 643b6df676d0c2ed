// A chain: launches that read each other's results at a distance, as one pass.
//
// Its range is the shape of its arrays. Each version of an array is a value, made by one stage or
// loaded; stages read values, and only inputs and last versions touch memory. A worker computes
// each value over its own box and as far around it as later stages need, so one halo exchange, as
// deep as all their reaches together, serves the whole chain.
#pragma once

#include <vector>

#include "server/core/layout.h"

namespace gridloomd {

inline constexpr int absent = -1;

struct ChainValue {
  int call, parameter;  // a use that gives its type
  int size;
  int parts = 1;                      // of a record that a CPU keeps field by field
  int producer = absent;              // the stage. With none, it is loaded, or else zero
  int load = absent, store = absent;  // fields
  Margin need;                        // around a worker's box
  PerAxis<bool> filled;               // beyond which edges its readers want a constant
  int fill = absent;                  // that constant's field

  auto operator<=>(const ChainValue&) const = default;
};

// What a stage passes for one parameter.
struct ChainUse {
  abi::UseKind kind;
  int field = absent;   // a constant, a broadcast array or an accumulator
  int value = absent;   // that it reads
  int result = absent;  // that it writes
  Dims below, above;    // its reach; for a shifted view, minus the shift and the shift
  // Of a Near. Of a broadcast array: open on the axes along which it repeats.
  PerAxis<abi::Edge> edges;
  bool diagonal = false;

  auto operator<=>(const ChainUse&) const = default;
};

struct ChainStage {
  int kernel;
  std::vector<ChainUse> uses;
  int place;     // the field that says where its range lies
  bool partial;  // that range is not the chain's whole

  auto operator<=>(const ChainStage&) const = default;
};

// How a GPU cuts up a chain: see kernels/cuda/stream.h.
struct StreamTile {
  bool streams = true;        // has planes
  int rows = 1, columns = 4;  // of a thread
  int warps = 4;
  int blocks = 1;  // per multiprocessor, which bounds a thread's registers
  int unroll = 1, ahead = 1;
  bool loads_rims = false;
  bool has_calm_loop = false;

  auto operator<=>(const StreamTile&) const = default;
};

struct Chain {
  std::vector<ChainValue> values;
  std::vector<ChainStage> stages;
  Margin halo;  // the widest need. Where it wraps, the whole chain is periodic
  StreamTile tile;

  int axes() const { return halo.below.size(); }
  auto operator<=>(const Chain&) const = default;
};

}  // namespace gridloomd
