// Plans a sweep: a pass whose launches meet only at each point's own elements.
// It splits their range, and decides how each array is reached.
#pragma once

#include "server/plan/group.h"

namespace gridloomd {

// Whether no launch reads or writes what an earlier one wrote, other than at the same point.
bool can_share_a_sweep(const Group& group);

PlannedPass plan_pass(const Group& group, const Target& target);

// For a plain kernel over all its points. One compile serves most shapes and views, at some speed.
PlannedPass plan_tiny_pass(Launch launch, const Target& target);

}  // namespace gridloomd
