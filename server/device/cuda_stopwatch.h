#pragma once

#include "server/device/device.h"

namespace gridloomd {

// It reads events on the device's stream, and so never waits.
std::unique_ptr<Stopwatch> make_cuda_stopwatch(Device& device);

}  // namespace gridloomd
