#include <nvtx3/nvToolsExt.h>

#include "server/device/profiler.h"

namespace gridloomd {

void begin_range(const char* name) { nvtxRangePushA(name); }
void end_range() { nvtxRangePop(); }

}  // namespace gridloomd
