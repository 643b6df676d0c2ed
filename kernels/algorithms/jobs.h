// The plain data that routines get, as their arguments' words. Both sides include this file.
#pragma once

#include "kernels/abi.h"

namespace gridloom::abi {

inline constexpr int routine_words = 64;

// Some axes of a box, the innermost last, and their strides in three arrays.
struct Walk {
  struct Offsets {
    Int from, to, other;
  };
  Int axes;
  Int count[max_axes];
  Offsets stride[max_axes];

  constexpr Int size() const {
    Int points = 1;
    for (int axis = 0; axis < axes; ++axis) points *= count[axis];
    return points;
  }
  constexpr Offsets at(Word index) const {
    Offsets sum{};
    for (Int axis = axes - 1; axis >= 0; --axis) {
      const Word rest = axis > 0 ? index / count[axis] : 0;
      const Int place = Int(index - rest * count[axis]);
      sum = {sum.from + place * stride[axis].from, sum.to + place * stride[axis].to,
             sum.other + place * stride[axis].other};
      index = rest;
    }
    return sum;
  }
};

// The lines of a box. Each may be cut into parts, which have a partial result each, by part and
// then by line.
struct Lines {
  Walk across, along;
  Word from, to, other;
  char* partials;
  Int parts, span;
  // Lines that a thread takes side by side on a CPU, or threads that share a part on a GPU.
  Int width, lanes;

  // Those that a CPU's thread takes together do not pass the end of the innermost axis.
  constexpr Int bundles_per_run() const {
    return (across.count[across.axes - 1] + width - 1) / width;
  }
  constexpr Int bundles() const {
    return across.size() / across.count[across.axes - 1] * bundles_per_run();
  }
};

// `other` counts an element's position along its line.
struct Reduce : Lines {
  enum : int { elements, partial_results };
  Int gives_totals;

  // CPU: lines up to this long go side by side, however they lie.
  static constexpr Int short_line = 32;
};

// `other` holds what each line comes to, unless it is 0, or for `carry` what comes before it.
struct Scan : Lines {
  enum : int { sum_parts, scan_sums, scan_parts, rows, tiles, carry };
  Int exclusive;

  // GPU: a block's share of a contiguous line, and what it tells the later blocks.
  static constexpr int items_per_thread(Int size) {
    return size <= 4 ? 32 : size <= 8 ? 16 : size <= 32 ? 4 : 1;
  }
  static constexpr Int slot_bytes(Int size) { return (size + 3) / 4 * 8; }
};

// Merges pairs of sorted runs within lines. Without `from_order`, the order is 0, 1, 2...
struct Merge {
  const char* from;
  char* to;
  const Int* from_order;
  Int* to_order;
  Int lines, length, run;
  Int span;  // elements that a task makes
};

// Finds where each value starts and ends in a sorted run.
struct Search {
  const char* sorted;
  Int length;
  const char* values;
  Int count;
  Int* bounds;
};
// Puts each line's values of any size into an order.
struct Pick {
  const char* from;
  char* to;
  const Int* order;
  Int count, length, size;
};
enum : int { merge_phase, search_phase, pick_phase };

// A part first counts its flags into `places`, and then packs what they choose from its place to
// the next part's.
struct Select {
  enum : int { count, pack };
  Word flags, from;  // without elements, `from` is the first flag's position
  Int flag_step, from_step;
  Int length, span, parts;
  Int* places;
  char* to;
};

struct Absorb {
  enum : int { survey, add };
  const char* updates;
  Int count;
  Word cells;
  Int strides[max_axes];
};

}  // namespace gridloom::abi
