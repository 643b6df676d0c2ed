// Spells forms as the C++ types that kernels/ instantiates.
#pragma once

#include <string>

#include "server/plan/form.h"

namespace gridloomd {

// The name under which a unit knows the kernel of its source.
std::string kernel_name(std::size_t source);

// A gridloom::Pass.
std::string pass_type(const Form& form);

// A gridloom::Stream.
std::string stream_type(const Form& form);

}  // namespace gridloomd
