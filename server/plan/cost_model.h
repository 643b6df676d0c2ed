// Predicts how long passes take, to choose between them. Times are in seconds, on one worker.
#pragma once

#include "server/plan/group.h"
#include "server/plan/tuning.h"

namespace gridloomd {

// Without knowing the kernel's cost: what memory and the launch alone take.
double time_of_launch(const Launch& launch, const Target& target, int cost = 0);

double time_of_exchange(double bytes, const Target& target);
// What it adds to visit this many thin boxes on their own.
double time_of_rims(int count, const Form& form, const Target& target);

// Of launches that share one sweep.
double time_of_sweep(const PlannedPass& planned, const Group& group, const Target& target);

// On a GPU, this also gives the chain its best tile. There is no time if no tile fits.
std::optional<double> time_of_chain(PlannedPass& planned, const Group& group, const Target& target,
                                    const Tuning& tuning);

}  // namespace gridloomd
