// Rank 0's main thread: it serves until a signal, a client or the end of its input stops it.
#pragma once

#include "server/front/options.h"
#include "server/front/state_directory.h"

namespace gridloomd {

void coordinate(Daemon& daemon, const Options& options, const StateDirectory& state);

}  // namespace gridloomd
