// The loops of a sweep: their order, tiles and unrolling, and each field's stride along the
// innermost.
#pragma once

#include <span>

#include "server/plan/group.h"

namespace gridloomd {

// What the planner knows of a field beyond its form and binding.
struct FieldFacts {
  const Parameter* parameter;
  const Array* array;
  std::optional<View> anchor;  // its element for each point, if it has one
};

// The pass's split and its fields' accesses are decided already.
void plan_loops(PlannedPass& planned, std::span<const FieldFacts> facts, const Target& target);

}  // namespace gridloomd
