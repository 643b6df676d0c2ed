// Words a refusal for lack of memory.
#pragma once

#include "server/coordinator/cluster.h"

namespace gridloomd {

// Names the fullest worker, and who holds most of the ledger's budget.
Failure shortage(Cluster& cluster, const Ledger& ledger, Int needed_bytes);

}  // namespace gridloomd
