// Turns the variables of loops into plain steps.
//
// A variable is a buffer name that is rebound after each step, as a Python variable would be, so
// swapping two fields moves no data. Plans are made once for all steps, so no two names may stand
// for the same elements inside a loop: a value that would break this is copied instead. So is a
// view, which gets the updates that were made to its copy when the loop ends.
#pragma once

#include <set>

#include "server/program/workshop.h"

namespace gridloomd {

// Replaces a variable that never changes by the array that it started as.
Array substituted(const Array& array, const Carried& variable);

// How many nested loops may be running at a stop, without any view missing its updates.
Int stoppable_depth(const Steps& steps);

// Appends `loop`, with what must come before and after it. What the body makes is freed after its
// last use. No Carried is left, in nested loops either. `nameless` buffers have no use after it.
void lower_loop(Loop loop, Workshop& workshop, Steps& steps,
                const std::set<BufferId>& nameless = {});

// Removes what a loop's body has computed only because it still had a name.
void drop_unused_expressions(Loop& loop);

}  // namespace gridloomd
