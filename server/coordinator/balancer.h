// Finds the shares that suit the speeds at which workers have lately run.
#pragma once

#include <chrono>

#include "server/coordinator/cluster.h"

namespace gridloomd {

class Balancer {
 public:
  explicit Balancer(Cluster& cluster)
      : cluster_(cluster), last_(cluster.command(Describe{}).usage) {}

  // Nothing, unless enough has been measured and new shares would clearly gain.
  std::optional<std::vector<double>> better_than(const Target& target);

 private:
  Cluster& cluster_;
  std::vector<Usage> last_;
  std::chrono::steady_clock::time_point next_look_;
};

}  // namespace gridloomd
