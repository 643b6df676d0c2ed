// Writes out several steps of a loop as one.
#pragma once

#include <functional>

#include "server/program/step.h"

namespace gridloomd {

// The body `times` over, with its step number counted on from copy to copy. The body is straight:
// it has no loop and no `until`. Its variables are followed from copy to copy, so that at most one
// Rebind is left, at the end; `fresh` gives ids for what each copy makes.
Steps unrolled(const Loop& loop, int times, const std::function<BufferId()>& fresh);

}  // namespace gridloomd
