// Plans one pass: splits its range, and decides how each array is reached.
#pragma once

#include <functional>
#include <span>

#include "server/plan/form.h"
#include "server/plan/plan.h"

namespace gridloomd {

struct PlannedPass {
  Pass pass;  // without its module and its windows' ids
  Recipe recipe;
};

using LayoutOf = std::function<const Layout&(BufferId)>;

PlannedPass plan_pass(const Launch& launch, const LayoutOf& layout_of, const Target& target);

}  // namespace gridloomd
