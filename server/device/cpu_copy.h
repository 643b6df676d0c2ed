// Strided copies in host memory.
#pragma once

#include "kernels/static/copy_boxes.h"

namespace gridloomd {

// Copies these positions of the outermost axis.
void copy_slab(const BoxCopy& copy, std::int64_t begin, std::int64_t end);

}  // namespace gridloomd
