// Has halos travel while workers compute.
#pragma once

#include <functional>

#include "server/plan/form.h"
#include "server/plan/plan.h"

namespace gridloomd {

// Whether the pass should visit the points that need no halo first, and the rim after.
bool is_worth_overlapping(const Pass& pass, const Form& form, const Target& target,
                          int element_size);

// Lets each of the pass's halos start out with the earliest of the passes at the end of `plan` that
// have nothing to do with it.
void send_halos_ahead(const Pass& pass, Plan& plan);

// The points of a worker's box that read no halo. `layout_of` gives a buffer's.
Box interior_of(const Pass& pass, const Form& form, int worker,
                const std::function<const Layout&(BufferId)>& layout_of);

}  // namespace gridloomd
