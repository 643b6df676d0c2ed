// Judges the ranks' set-up, for `gridloom doctor`.
#pragma once

#include "server/coordinator/cluster.h"

namespace gridloomd {

enum class Verdict { ok, warning, failed };

struct Check {
  std::string name;
  Verdict verdict;
  std::string found, remedy;
};

// One for each worker, in their order.
std::vector<Examination> examine(Cluster& cluster, const std::filesystem::path& state_directory);

std::vector<Check> diagnose(const Directory& directory, const std::vector<Examination>& workers);

}  // namespace gridloomd
