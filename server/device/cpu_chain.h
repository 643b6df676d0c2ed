// A chain on a CPU. Each thread streams a tile at a time through all the stages, in rings of planes
// that stay in its cache: see plan/cache_tiles.h. Tiles overlap by what later stages need, so
// threads never wait for each other, and every evaluation is on real values. The stages are
// ordinary compiled passes.
#pragma once

#include "server/core/thread_team.h"
#include "server/device/device.h"

namespace gridloomd {

std::unique_ptr<Module> load_cpu_chain(const std::filesystem::path& binary,
                                       const std::string& entry, const Form& form, ThreadTeam& team,
                                       Int cache_bytes);

}  // namespace gridloomd
