#include "server/coordinator/shortage.h"

#include <fmt/format.h>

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
  const int worker = std::min_element(usage.begin(), usage.end(), [&](auto& a, auto& b) {
                       return room(a) < room(b);
                     })->worker;
  const int rank = directory.workers[worker].rank;

  std::vector<std::string> holders;
  for (const auto& [bytes, owner] : ledger.holders()) {
    if (holders.size() < holders_named)
      holders.push_back(fmt::format("{} ({})", owner, in_units(bytes)));
  }
  return {ErrorKind::out_of_memory,
          fmt::format("this needs {} more on worker {} of rank {} ({}), whose budget of {} has {} "
                      "left.{}{}{} Free some arrays, or use more workers",
                      in_units(needed_bytes), worker, rank, directory.ranks[rank].host,
                      in_units(ledger.budget()), in_units(ledger.unreserved()),
                      holders.empty() ? "" : " Most is held by ", fmt::join(holders, ", "),
                      holders.empty() ? "" : ".")};
}

}  // namespace gridloomd
