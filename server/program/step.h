// A checked program. It says what to compute, and nothing of where.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "server/core/footprint.h"
#include "server/program/array.h"
#include "server/program/kernel.h"
#include "server/program/routine.h"

namespace gridloomd {

struct Step;
using Steps = std::vector<Step>;

struct Create {
  Array array;  // whole
  bool zeroed;
};

// Ends a buffer. One that does not exist is ignored.
struct Free {
  BufferId buffer;
};

// What one parameter gets.
struct Operand {
  std::optional<Array> array;       // with the launch's extent, but for an accumulator
  std::vector<abi::Word> constant;  // a number, a record's fields, what Near reads outside, or what
                                    // is added to a counter
  PerAxis<abi::Edge> edges;         // of Near
  Footprint footprint;              // of Row and Whole
  std::optional<Array> list;    // Whole's index array: the launch's extent, and an axis of entries
  std::optional<Layout> parts;  // each worker gets its box of this, whichever points it visits
  abi::ScatterMode mode{};
};

// The points that a launch visits.
struct Range {
  Dims extent;  // has at least one axis
  Box box;      // from the first point to the last
  Dims step;

  bool stepped() const { return product(step) != 1; }
  auto operator<=>(const Range&) const = default;
};

struct Launch {
  KernelPtr kernel;
  Range range;
  std::vector<Operand> operands;  // one for each parameter
  std::string origin;
  bool is_recomputation = false;  // for the sake of the launch after it
  bool is_dry = false;            // only its scatters have any effect
  KernelPtr absorber;             // of the updates that it posts
  Routine routine;
  std::string rule;  // of a reduction that an expression's own kernel may make instead

  // The points of an operand's view that the launch may touch.
  Box reach(int operand) const;
};

// Leaves the innermost loop if the condition, a whole 0-d bool array, is true.
struct Until {
  Array condition;
};

// Makes each variable, all at once, stand for the elements of its source. Both are whole buffers of
// one shape. The program never uses a source's old name while a variable may share its elements.
struct Rebind {
  struct Move {
    Array variable, source;
  };
  std::vector<Move> moves;
};

// Gives a variable elements of its own, if it still shares them.
struct Unshare {
  BufferId variable;
};

// A loop's variable, until lower_loop() turns it into Rebind steps.
struct Carried {
  Array variable, initial, next;
};

struct Loop {
  Int count;
  BufferId counter;
  std::vector<Carried> carried;
  Steps body;
  Int first = 0;             // the steps before it have been done
  bool writes_back = false;  // it updates copies of views, which the steps after it copy back

  // The count, unless an `until` makes that a mere bound.
  double likely_steps() const;
};

struct Step : std::variant<Create, Free, Launch, Until, Rebind, Unshare, Loop> {
  using variant::variant;
};

inline double Loop::likely_steps() const {
  const bool may_leave = std::ranges::any_of(
      body, [](const Step& step) { return std::holds_alternative<Until>(step); });
  return double(may_leave ? std::min<Int>(count, 100) : count);
}

// Calls visit(array) for each array that the step names, in the bodies of loops too.
// `AnyStep` is Step or const Step.
template <class AnyStep, class Visit>
void for_each_array(AnyStep& step, const Visit& visit) {
  if (auto* create = std::get_if<Create>(&step)) {
    visit(create->array);
  } else if (auto* launch = std::get_if<Launch>(&step)) {
    for (auto& operand : launch->operands) {
      if (operand.array) visit(*operand.array);
      if (operand.list) visit(*operand.list);
    }
  } else if (auto* until = std::get_if<Until>(&step)) {
    visit(until->condition);
  } else if (auto* rebind = std::get_if<Rebind>(&step)) {
    for (auto& move : rebind->moves) {
      visit(move.variable);
      visit(move.source);
    }
  } else if (auto* loop = std::get_if<Loop>(&step)) {
    for (auto& carried : loop->carried) {
      visit(carried.initial);
      visit(carried.next);
    }
    for (auto& inner : loop->body) for_each_array(inner, visit);
  }
}

// Whether the next step that names this buffer frees it.
inline bool is_freed_next(std::span<const Step> steps, BufferId buffer) {
  bool is_used = false;
  for (const Step& step : steps.first(std::min<std::size_t>(steps.size(), 256))) {
    if (const auto* free = std::get_if<Free>(&step); free && free->buffer == buffer) return true;
    for_each_array(step, [&](const Array& array) { is_used |= array.buffer() == buffer; });
    if (is_used) break;
  }
  return false;
}

}  // namespace gridloomd
