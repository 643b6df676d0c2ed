// The ranks, devices and memory, in the wire API's terms.
#pragma once

#include "server/wire/steps.h"

namespace gridloomd {

v1::ServiceStatus status_of(Cluster& cluster);

}  // namespace gridloomd
