// Turns a launch with Scatter parameters into launches on cells: see kernels/api/scatter.h.
#pragma once

#include "server/program/workshop.h"

namespace gridloomd {

// Appends the launch, with what its scatters need before and after it.
void append_launch(Launch launch, Workshop& workshop, Steps& steps);

}  // namespace gridloomd
