// Child processes. They are spawned, because MPI and CUDA do not survive a fork well.
#pragma once

#include <sys/types.h>

#include <array>
#include <filesystem>
#include <string>
#include <vector>

namespace gridloomd {

// `streams` become its standard ones, and it inherits no other descriptor. The signals in `blocked`
// reach neither it nor its children.
pid_t spawn(std::vector<std::string> command, std::array<int, 3> streams,
            const std::filesystem::path& directory = ".", std::initializer_list<int> blocked = {});

// Returns its status, as waitpid(2) gives it.
int wait_for(pid_t child);

// Replaces this process, or throws.
[[noreturn]] void become(std::vector<std::string> command);

}  // namespace gridloomd
