// Runs the points of a group as fibers, which take turns at each barrier.
#pragma once

#include "server/core/vocabulary.h"

namespace gridloomd {

// Gives the header its run_fibers and barrier, for a call on this thread.
void offer_fibers(abi::Header& header);

}  // namespace gridloomd
