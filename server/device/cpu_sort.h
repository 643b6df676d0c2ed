// Sorts lines of numbers on a CPU, with Highway's vectorised quicksort.
#pragma once

#include "kernels/static/radix_sort.h"
#include "server/core/thread_team.h"

namespace gridloomd {

void vector_sort(const SortJob& job, const TakeScratch& scratch, ThreadTeam& team);

}  // namespace gridloomd
