// Describes plans to people.
#pragma once

#include <map>

#include "server/plan/planner.h"

namespace gridloomd {

struct Traffic {
  Int messages = 0, bytes = 0;
};

struct Explained {
  int depth;
  std::string text;
  Traffic traffic;  // over all workers, if every halo and window is stale
};

// Takes a session's plans in order.
class Explainer {
 public:
  void name(BufferId buffer, const std::string& name) { names_.try_emplace(buffer, name); }
  void add(const Plan& plan, const Planner& planner);
  const std::vector<Explained>& entries() const { return entries_; }

 private:
  std::string name_of(BufferId buffer) const;
  void add(const Pass& pass, const Planner& planner);
  void note(std::string text, Traffic traffic = {}, int indent = 0);
  Traffic traffic(const Need& need, Direction direction, int workers) const;

  std::map<BufferId, std::string> names_;
  std::map<BufferId, Allocate> buffers_;
  std::vector<Explained> entries_;
  int depth_ = 0;
};

}  // namespace gridloomd
