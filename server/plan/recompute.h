// Computes a temporary twice, where that is cheaper than a trip to memory and back.
//
// A launch that makes a temporary and a sum cannot share a pass with a reader of both, as in
// conjugate gradients. A copy of the launch, whose sum is dropped, can.
#pragma once

#include <functional>

#include "server/program/step.h"

namespace gridloomd {

struct Recomputation {
  Steps steps;
  // Where the launch and its copy start, with what they make.
  std::size_t first, second;
  const Launch *producer, *reader;  // in the original steps
};

// Rewrites the steps for the launch at `index`, if it is of that kind. `fresh` gives new ids.
std::optional<Recomputation> recomputed(const Steps& steps, std::size_t index,
                                        const std::function<BufferId()>& fresh);

}  // namespace gridloomd
