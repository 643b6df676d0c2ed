// A pass compiled to a shared object, and run by a team of threads.
#pragma once

#include "server/core/thread_team.h"
#include "server/device/device.h"

namespace gridloomd {

std::unique_ptr<Module> load_cpu_module(const std::filesystem::path& binary,
                                        const std::string& entry, const Form& form,
                                        ThreadTeam& team);

std::unique_ptr<Module> load_cpu_routine(const std::filesystem::path& binary,
                                         const std::string& entry, ThreadTeam& team);

}  // namespace gridloomd
