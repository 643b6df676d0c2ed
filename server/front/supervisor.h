// Starts the service again when it has died.
//
// The supervisor locks a file in the state directory, where rank 0 tells it how things stand.
#pragma once

#include "server/front/options.h"

namespace gridloomd {

// Runs `command` until that ends cleanly, or will not start. Returns an exit status.
int supervise(const std::vector<std::string>& command,
              const std::filesystem::path& state_directory);

// For rank 0. They do nothing unless it is supervised.
void report_ready(const Options& options);
void report_shutdown(const Options& options);

}  // namespace gridloomd
