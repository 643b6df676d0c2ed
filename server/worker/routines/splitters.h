// Finds where workers cut their sorted parts of a line, so that each gets about its own share.
//
// All show a few samples, and count how many elements come before each. That narrows down where
// each cut can be, and further samples come from there, until all cuts are near enough. One or two
// rounds do as a rule. Equal keys count in the order of their workers and places, which keeps the
// sort stable, and balanced when all keys are equal.
#pragma once

#include "server/worker/routines/routine.h"

namespace gridloomd {

// Collective. How many of its sorted keys this worker gives to each.
std::vector<Int> counts_to_send(const RoutineRun& run, const char* sorted);

}  // namespace gridloomd
