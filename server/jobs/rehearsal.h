// Checks and plans a job without running it.
#pragma once

#include "gridloom/v1/checkpoint.pb.h"
#include "server/wire/steps.h"

namespace gridloomd {

// Returns the memory that the job takes on a worker that has `budget` for it, from `start` on.
// Throws what it would be refused with, so that a slip in its last step costs no waiting.
Int check_job(Cluster& cluster, const Target& target, Int budget, const v1::Job& job,
              const v1::Checkpoint& start = {});

// Shows the job's plans to `audience`, as they would be with memory to spare, and returns that
// peak.
Int rehearse(Cluster& cluster, const Target& target, const v1::Job& job, Audience& audience);

v1::Explanation explain(Cluster& cluster, const v1::ExplainRequest& request);

}  // namespace gridloomd
