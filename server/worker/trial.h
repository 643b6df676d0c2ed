// Steps of a loop that run before anyone knows whether its `until` has held.
//
// Waiting for a GPU's answer takes longer than a small step. So the conditions are only noted, on
// the device, and read together. If one has held, the arrays go back to how they were at the start,
// and the steps before it run again. The planner allows this for kernels that are safe on any
// values.
#pragma once

#include "server/worker/holdings.h"

namespace gridloomd {

class Trial {
 public:
  // How many steps to try after this many, with `left` to go. Trials grow with the loop, so that
  // what one wastes is a small part of it. 0 is for no trial.
  static Int length_for(Int done, Int left);

  // Starts just after the condition of the step `first` has been found false.
  Trial(Site& site, Holdings& holdings, const LeaveIf& leave, Int first, Int length);

  Int first() const { return first_; }
  bool is_last(Int step) const { return step == first_ + length_; }
  void note_condition(Int step);
  // The first step whose condition has held, if any.
  std::optional<Int> verdict() const;
  // Puts all arrays back as they were.
  void undo();

 private:
  Site& site_;
  Holdings& holdings_;
  BufferId condition_;
  Int first_, length_;
  Block conditions_;
  std::vector<std::pair<BufferId, std::shared_ptr<Shard>>> names_;
  std::map<Shard*, Shard> copies_;
};

}  // namespace gridloomd
