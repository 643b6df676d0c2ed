// NVRTC in processes of its own, where it can be stopped, and can crash, without the service.
#pragma once

#include "server/compile/toolchain.h"

namespace gridloomd {

// This program, given it as its first argument, must call serve_as_gpu_compiler().
inline constexpr std::string_view gpu_compiler_argument = "--gpu-compiler";

std::unique_ptr<Toolchain> make_gpu_compiler(int architecture, int most_seconds);

// Compiles what comes on the standard input, until that ends.
void serve_as_gpu_compiler(int architecture, int most_seconds);

}  // namespace gridloomd
