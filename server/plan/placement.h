// Whether a worker finds what it needs in its own shard.
#pragma once

#include <optional>

#include "server/plan/need.h"

namespace gridloomd {

// The halo, on the buffer's axes, with which every worker's shard holds the box that it needs.
// There is none if some worker needs elements far from its own.
std::optional<Margin> halo_for(const Need& need, const Layout& layout, int workers);

// The most points that any worker needs.
Int largest_box(const Need& need, int workers);

}  // namespace gridloomd
