// Words a kernel's fault for its author.
#pragma once

#include "server/core/error.h"
#include "server/plan/form.h"
#include "server/plan/plan.h"

namespace gridloomd {

Failure describe_fault(const abi::Fault& fault, const Pass& pass, const Recipe& recipe);

}  // namespace gridloomd
