// An operation that works on each worker's part of its arrays as a whole, and not point by point.
// To the rest of a program it is a launch, whose operands say which part each worker gets.
#pragma once

#include <algorithm>

#include "server/core/layout.h"

namespace gridloomd {

enum class RoutineKind {
  none,
  reduce,   // (x, results or totals)
  scan,     // (x, y), and perhaps (ends): what each worker's lines come to
  carry,    // (y, starts): puts what the workers before have come to in front of each line
  sort,     // (keys, sorted keys or order), or (keys, values, sorted values)
  select,   // (flags, positions), or (flags, chosen elements, elements); all have one axis
  reshape,  // (x, y), one of which has one axis
  matmul,   // (a, b, c): each worker's part of the inner axis gives it one matrix of c
  absorb,   // takes the updates that a Scatter has posted
};

struct Routine {
  RoutineKind kind = RoutineKind::none;
  Layout work;            // of the first operand; for matmul, of its inner axis, rows and columns
  PerAxis<bool> axes;     // along which it reduces, scans or sorts
  Int scratch_bytes = 0;  // on the fullest worker

  int total_size = 0;                            // reduce
  bool gives_totals = false;                     // reduce
  bool exclusive = false;                        // scan
  bool descending = false;                       // sort
  bool gives_order = false;                      // sort
  abi::Scalar plain_type = abi::Scalar::record;  // sort and matmul, if a library can do it
  Int samples = 0;                               // sort: of all workers together
  Int panel = 0;                                 // matmul: of the inner axis at a time

  int axis() const { return static_cast<int>(std::ranges::find(axes, true) - axes.begin()); }
};

inline bool has_code(RoutineKind kind) {
  return kind != RoutineKind::reshape && kind != RoutineKind::matmul;
}

}  // namespace gridloomd
