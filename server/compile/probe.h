// Reads a kernel's traits from the assembly of its probe: see kernels/pass/probe.h.
#pragma once

#include <string_view>

#include "server/program/kernel.h"
#include "server/program/traits.h"

namespace gridloomd {

// Takes PTX, or the host's assembly. Whatever it does not recognise counts against the kernel.
KernelTraits read_traits(const Kernel& kernel, std::string_view assembly);

}  // namespace gridloomd
