// The checks of `gridloom doctor`.
#pragma once

#include "service.h"

namespace gridloom::cli {

// The service's own checks, and a trial of a new kernel on all its workers. It is a failed check if
// `find_service` throws ServiceLost.
v1::Diagnosis diagnose(const std::function<const detail::Service&()>& find_service,
                       const std::stop_token& interrupt);

}  // namespace gridloom::cli
