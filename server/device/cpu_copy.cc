#include "server/device/cpu_copy.h"

#include <cstring>

#include "server/core/vocabulary.h"

namespace gridloomd {
namespace {

template <int Size>
void copy_row(char* to, Int to_stride, const char* from, Int from_stride, Int count) {
  if (to_stride == Size && from_stride == Size) {
    std::memcpy(to, from, count * Size);
  } else {
    for (Int i = 0; i < count; ++i) std::memcpy(to + i * to_stride, from + i * from_stride, Size);
  }
}

template <int Size>
void copy_axis(const BoxCopy& copy, int axis, char* to, const char* from, Int count) {
  if (axis + 1 == copy.axes) {
    return copy_row<Size>(to, copy.to_stride[axis], from, copy.from_stride[axis], count);
  }
  for (Int i = 0; i < count; ++i) {
    copy_axis<Size>(copy, axis + 1, to + i * copy.to_stride[axis],
                    from + i * copy.from_stride[axis], copy.count[axis + 1]);
  }
}

}  // namespace

void copy_slab(const BoxCopy& copy, Int begin, Int end) {
  const auto by_unit = copy.unit == 1   ? copy_axis<1>
                       : copy.unit == 2 ? copy_axis<2>
                       : copy.unit == 4 ? copy_axis<4>
                       : copy.unit == 8 ? copy_axis<8>
                                        : copy_axis<16>;
  by_unit(copy, 0, copy.to + begin * copy.to_stride[0], copy.from + begin * copy.from_stride[0],
          end - begin);
}

}  // namespace gridloomd
