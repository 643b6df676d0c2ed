#include "server/coordinator/balancer.h"

#include <numeric>

namespace gridloomd {
namespace {

// Shorter times say more of the system's scheduler than of the workers.
constexpr std::chrono::milliseconds least_time(200), between_looks(20);
constexpr double least_gain = 1.1;

}  // namespace

std::optional<std::vector<double>> Balancer::better_than(const Target& target) {
  if (std::chrono::steady_clock::now() < next_look_) return std::nullopt;
  std::vector<Usage> now = cluster_.command(Describe{}).usage;
  next_look_ = std::chrono::steady_clock::now() + between_looks;

  std::vector<double> speeds(now.size());
  double longest = 0;
  for (std::size_t i = 0; i < now.size(); ++i) {
    const double seconds = now[i].seconds - last_[i].seconds;
    if (seconds == 0) return std::nullopt;
    speeds[now[i].worker] = (now[i].points - last_[i].points) / seconds;
    longest = std::max(longest, seconds);
  }
  if (std::chrono::duration<double>(longest) < least_time) return std::nullopt;
  last_ = std::move(now);

  const std::vector<double> shares =
      target.shares.empty() ? std::vector<double>(speeds.size(), 1) : target.shares;
  const double ideal =
      std::reduce(shares.begin(), shares.end()) / std::reduce(speeds.begin(), speeds.end());
  for (std::size_t i = 0; i < speeds.size(); ++i) {
    if (shares[i] / speeds[i] > least_gain * ideal) return speeds;
  }
  return std::nullopt;
}

}  // namespace gridloomd
