// Takes the plans of a rehearsal, in order. This one ignores them.
#pragma once

#include "server/plan/planner.h"

namespace gridloomd {

class Audience {
 public:
  virtual ~Audience() = default;
  virtual void name(BufferId /*buffer*/, const std::string& /*name*/) {}
  virtual void add(const Plan& /*plan*/, const Planner& /*planner*/) {}
};

}  // namespace gridloomd
