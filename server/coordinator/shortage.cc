#include "server/coordinator/shortage.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace gridloomd {
namespace {

constexpr std::size_t holders_named = 3;

std::string in_units(Int bytes) {
  const bool large = bytes >= Int{1} << 30;
  return fmt::format("{:.2f} {}", double(bytes) / (large ? 1 << 30 : 1 << 20),
                     large ? "GiB" : "MiB");
}

}  // namespace

Failure shortage(Cluster& cluster, const Ledger& ledger, Int needed_bytes) {
  const Directory& directory = cluster.directory();
  const std::vector<Usage> usage = cluster.usage();
  const auto room = [&](const Usage& of) {
    return std::pair(directory.workers[of.worker].budget - of.memory_used, of.worker);
  };
  const Usage& fullest =
      *std::ranges::min_element(usage, [&](auto& a, auto& b) { return room(a) < room(b); });
  const int worker = fullest.worker, rank = directory.workers[worker].rank;

  std::vector<std::string> holders;
  for (const auto& [bytes, owner] : ledger.holders()) {
    if (holders.size() < holders_named && bytes > ledger.budget() / 1000)
      holders.push_back(fmt::format("{} ({})", owner, in_units(bytes)));
  }
  std::string text = fmt::format(
      "this needs {} more on worker {} of rank {} ({}), whose budget of {} has {} left.",
      in_units(needed_bytes), worker, rank, directory.ranks[rank].host, in_units(ledger.budget()),
      in_units(ledger.unreserved()));
  if (!holders.empty()) text += fmt::format(" Most is held by {}.", fmt::join(holders, ", "));
  if (const Int spilled = fullest.memory_spilled; spilled > 0) {
    text += fmt::format(" Idle arrays take {} of the {} that the host has for them.",
                        in_units(spilled), in_units(ledger.host_budget()));
  }
  return {ErrorKind::out_of_memory, text + " Free some arrays, or use more workers"};
}

}  // namespace gridloomd
