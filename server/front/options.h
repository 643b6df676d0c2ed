// gridloomd's command line.
#pragma once

#include "server/core/log.h"
#include "server/front/access.h"
#include "server/worker/daemon.h"

namespace gridloomd {

struct Options {
  DaemonOptions daemon;
  std::filesystem::path state_directory, store;
  AccessOptions access;
  std::string metrics;  // HOST:PORT, or empty
  LogFormat log_format = LogFormat::text;
  Int min_shard_elements = 0;
  int ranks = 1;
  std::string launcher;  // shell text, or empty
  double checkpoint_seconds = 30;
  bool exit_with_stdin = false, restarts = false, is_supervised = false, is_launched = false;
};

// Exits after --help, or a bad option.
Options parse_options(int argc, char** argv);

}  // namespace gridloomd
