// Turns a group of launches into a chain.
#pragma once

#include <variant>

#include "server/plan/group.h"

namespace gridloomd {

// Why launches cannot share a pass.
struct Obstacle {
  std::size_t launch;  // the first that cannot join those before it
  std::string reason;
};

// The chain has no tile yet.
std::variant<PlannedPass, Obstacle> plan_chain(const Group& group, const Target& target);

}  // namespace gridloomd
