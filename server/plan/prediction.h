// Predicts the time of a plan's parts, in seconds on the busiest worker. docs/scaling.md has the
// model, and how well it does.
#pragma once

#include "server/plan/planner.h"
#include "server/plan/traffic.h"

namespace gridloomd {

// The defaults are those of a 100 Gbit/s network.
struct Speeds {
  double latency = 5e-6;      // of a small message
  double bandwidth = 12.5e9;  // bytes a second, each way
  double worker = 1;          // beside the cost model's
};

double predicted_time(const Traffic& traffic, const Speeds& speeds);
// Without its exchanges.
double predicted_time(const Pass& pass, const Planner& planner, const Speeds& speeds);

}  // namespace gridloomd
