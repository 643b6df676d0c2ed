// Transposed copies of a tile of a pass's arrays, which a CPU's loop then reads in vectors.
#pragma once

#include "server/device/device.h"

namespace gridloomd {

inline constexpr Int most_turned_rows = 128, most_turned_columns = 256;

// Copies the box of `tile` from the arrays of `given`, and makes the turned fields of `tile` read
// the copies. They last until this thread's next call.
void turn_fields(const Form& form, Arguments& given, Arguments& tile);

}  // namespace gridloomd
