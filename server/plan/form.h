// What a pass is compiled from. Numbers, and most shapes, are no part of it: they are run-time
// arguments.
// The terms are those of kernels/pass/.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "server/core/footprint.h"
#include "server/plan/chain.h"
#include "server/program/kernel.h"
#include "server/program/routine.h"

namespace gridloomd {

enum class FieldKind {
  constant,
  index,
  element,
  window,
  reduction,
  ignored,
  row,
  whole,
  scatter,
  random,
  group,
  shared,
  part,  // of a routine
};

struct FieldForm {
  FieldKind kind;
  int call, parameter;  // its first use, which gives its type
  int word = 0;
  abi::Stride stride{};
  abi::Start start{};  // element
  bool stores = false;
  // A CPU reads transposed copies of its tiles, with such a margin on each side.
  std::optional<Dims> turned;
  PerAxis<abi::Edge> edges;  // window
  bool narrow = false;
  int offset = 0;  // reduction; in shared memory for scatter and shared

  int axes = 0;  // that it has strides for
  // Row and whole.
  Footprint footprint;
  bool aligned = false;
  Dims extents;             // that it is compiled for, which drops checks and unrolls loops; or 0
  int length = 0;           // of shared
  int size = 0;             // of an element
  bool is_scratch = false;  // the kernel gets a copy, and what it writes is dropped

  int list = absent;  // the field of its index array
  bool has_ghosts = false;
  abi::ScatterMode mode{};

  int first_constant() const {
    const bool writes_elsewhere = kind == FieldKind::element || kind == FieldKind::reduction;
    return axes == 0 ? word : word + abi::stride_word + (writes_elsewhere ? 2 : 1) * axes;
  }
  auto operator<=>(const FieldForm&) const = default;
};

struct CallForm {
  int kernel;
  std::vector<int> fields;  // one for each parameter

  auto operator<=>(const CallForm&) const = default;
};

struct Form {
  PerAxis<int> order;
  bool stepped = false;
  int march = 0;
  int unroll = 1;
  int pack = 1;
  int words = 0;
  int partial_size = 0;
  std::vector<FieldForm> fields;
  std::vector<CallForm> calls;  // of a sweep
  std::optional<Chain> chain;
  Dims block;  // of a group
  int shared_bytes = 0;
  RoutineKind routine = RoutineKind::none;

  int inner() const { return order[order.size() - 1]; }
  int kernel_of(int call) const {
    return chain ? chain->stages.at(call).kernel : calls.at(call).kernel;
  }
  int words_of(int field) const {
    return (field + 1 < std::ssize(fields) ? fields[field + 1].word : words) - fields[field].word;
  }
  bool has(FieldKind kind) const {
    return std::ranges::any_of(fields, [&](const FieldForm& field) { return field.kind == kind; });
  }
  bool has_windows() const { return has(FieldKind::window); }
  bool has_groups() const { return !block.empty(); }
  bool is_indexed() const { return has(FieldKind::row) || has(FieldKind::whole); }
  // Whether threads keep something of their own, so that they must share out a box the same way
  // each time.
  bool has_lanes() const { return partial_size > 0 || has(FieldKind::scatter); }

  // Whether a sweep's two innermost loops go by tiles, because its arrays are contiguous along
  // either.
  bool is_tiled() const {
    return !chain && march != inner() && std::ranges::any_of(fields, [](const FieldForm& field) {
      return field.turned || (field.stride == abi::Stride::other &&
                              field.kind != FieldKind::whole && field.kind != FieldKind::row);
    });
  }

  // Whether a staged field must be gathered. A stepped pass leaves gaps, which are written back
  // too.
  bool fills_window(const FieldForm& field) const {
    return field.kind == FieldKind::window || field.start == abi::Start::load || stepped;
  }
  // Whether the kernels can tell where they are. If not, a worker may reshape its loops.
  bool knows_position() const {
    return stepped || chain || std::ranges::any_of(fields, [](const FieldForm& field) {
             using enum FieldKind;
             return field.kind != constant && field.kind != element && field.kind != reduction &&
                    field.kind != ignored;
           });
  }

  auto operator<=>(const Form&) const = default;
};

struct Recipe {
  std::vector<KernelPtr> kernels;
  Form form;

  int calls() const {
    return static_cast<int>(form.chain ? form.chain->stages.size() : form.calls.size());
  }
  const Kernel& kernel_of(int call) const { return *kernels.at(form.kernel_of(call)); }

  auto operator<=>(const Recipe&) const = default;
};

}  // namespace gridloomd
