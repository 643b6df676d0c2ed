// A plan: the instructions that the coordinator sends, once, to every worker.
// It is a plain value, whose size does not depend on the number of workers.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "server/core/stored_array.h"
#include "server/plan/form.h"
#include "server/plan/need.h"
#include "server/program/step.h"

namespace gridloomd {

struct Allocate {
  BufferId buffer;
  Layout layout;
  int element_size;
  bool zeroed;
};

struct Release {
  BufferId buffer;
};

struct ReleaseWindow {
  WindowId window;
};

// As Rebind: pairs of a variable and its source.
struct Share {
  std::vector<std::pair<BufferId, BufferId>> moves;
};

// How a pass gets at an array.
enum class Access {
  none,     // a field without memory
  direct,   // in the worker's shard and halo
  flipped,  // read there, and written to a second allocation that then replaces the first
  staged,   // in a window: a copy of the box that the worker needs, written back if it changes
};

// The run-time side of a FieldForm.
struct Binding {
  Access access = Access::none;
  View view;
  Margin margin;                     // of a staged window, around the worker's points
  WindowId window = WindowId::none;  // keeps a staged window for later passes
  std::vector<abi::Word> constant;
  std::optional<BufferId> counter;  // a constant that is this loop's step
  Box reach;                        // the view's points that the pass may touch
  Footprint footprint;
  std::optional<Layout> parts;  // each worker needs its box of this, whichever points it visits
  WindowId listing = WindowId::none;  // keeps the exchange for an index array
};

struct Halo {
  BufferId buffer;
  Margin margin;
};

// What a worker posts at a time, and what it takes in.
inline constexpr Int outbox_bytes = Int{32} << 20;

// One sweep over a range.
struct Pass {
  ModuleId module;
  Range range;
  Split split;
  std::vector<Halo> halos;        // brought up to date first
  std::vector<Halo> halos_ahead;  // of later passes, which travel while this one runs
  bool overlaps = false;          // the points that need no halo come first
  std::vector<Binding> bindings;
  // A slice may end between pieces. They depend on shapes alone, so that results repeat.
  Int pieces = 1;
  Int piece_points = 0;
  Int work = 0;  // points on one worker, by which slices are measured
  // In a loop: the workers agree that it has not failed before anything reads what it wrote. A lone
  // GPU goes on instead, and leaves out the passes that are not safe on any values, which heed.
  bool is_checked = false, heeds_faults = false;
  bool is_dry = false;               // it does not print
  std::optional<ModuleId> absorber;  // of the updates that it posts
  int update_size = 0;
  Routine routine;
  std::string origin;
  std::string limit;  // why it holds no more launches

  // Whether the field has an element in memory for each point.
  bool sweeps(const Form& form, int field) const {
    return bindings[field].access != Access::none &&
           form.fields[field].kind != FieldKind::reduction;
  }
  Need need_of(const Binding& binding) const {
    if (binding.parts) return {Split::like(*binding.parts), binding.view, binding.margin};
    return {split, binding.view, binding.margin, binding.footprint};
  }
};

// Its body does `stride` of the program's steps at a time, from `first` while that many are left.
struct LoopBegin {
  Int first, stride, count;
  BufferId counter;
  Int length;         // instructions from here to the LoopEnd
  std::string limit;  // why the stride is no longer
};
struct LoopEnd {};
struct LeaveIf {
  BufferId condition;
  // Unless this is empty, steps may run on trial, with copies of these to go back to.
  std::vector<BufferId> changing;
};

// Moves a run of a view's elements between the shards and worker 0's host memory.
struct Stream {
  View view;
  Direction direction;
  Int first, count;
};

inline constexpr Int most_chunk_bytes = Int{64} << 20;

// Each worker reads or writes its own part of a file.
struct FileAccess {
  View view;  // with the axes of the stored array, in C order
  Direction direction;
  std::string path;
  StoredArray stored;
  Dims first, step;  // where the view's points lie in that

  static FileAccess whole(const View& view, Direction direction, std::string path,
                          StoredArray stored) {
    const int axes = view.boxed().axes.size();
    return {view.boxed(),          direction,
            std::move(path),       std::move(stored),
            Dims::filled(axes, 0), Dims::filled(axes, 1)};
  }
  // Workers compress their chunks into files of their own, which then join the first worker's.
  std::string path_for(int worker) const {
    return worker == 0 ? path : path + "." + std::to_string(worker);
  }
};

using Instruction = std::variant<Allocate, Release, ReleaseWindow, Share, Unshare, Pass, LoopBegin,
                                 LoopEnd, LeaveIf, Stream, FileAccess>;
using Plan = std::vector<Instruction>;

}  // namespace gridloomd
