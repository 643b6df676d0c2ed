// The ranks, their devices and memory, and what is wrong with them, in the wire API's terms.
#pragma once

#include "server/wire/steps.h"

namespace gridloomd {

v1::ServiceStatus status_of(Cluster& cluster);
v1::Diagnosis diagnosis_of(Cluster& cluster, const std::filesystem::path& state_directory);

}  // namespace gridloomd
