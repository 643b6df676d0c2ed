// Named ranges of a thread's time, which profilers that read NVTX show. They nest.
#pragma once

namespace gridloomd {

void begin_range(const char* name);
void end_range();

}  // namespace gridloomd
