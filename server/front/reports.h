// The calls that only look: status, and rehearsals of jobs.
#pragma once

#include "server/front/steps.h"

namespace gridloomd {

v1::ServiceStatus status_of(Cluster& cluster);

v1::Explanation explain(Cluster& cluster, const v1::ExplainRequest& request);

// Throws what the job would be refused with, so that a slip in its last step costs no waiting.
void check_job(Cluster& cluster, const v1::Job& job);

}  // namespace gridloomd
