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

template <int Size>
void copy_in_units(const BoxCopy& copy, Int begin, Int end) {
  if (copy.positions == nullptr) {
    return copy_axis<Size>(copy, 0, copy.to + begin * copy.to_stride[0],
                           copy.from + begin * copy.from_stride[0], end - begin);
  }
  for (Int i = begin; i < end; ++i) {
    char* const to = copy.to + i * copy.to_stride[0];
    const char* const from = copy.from + copy.positions[i] * copy.from_stride[0];
    copy.axes == 1 ? void(std::memcpy(to, from, Size))
                   : copy_axis<Size>(copy, 1, to, from, copy.count[1]);
  }
}

}  // namespace

void copy_slab(const BoxCopy& copy, Int begin, Int end) {
  const auto by_unit = copy.unit == 1   ? copy_in_units<1>
                       : copy.unit == 2 ? copy_in_units<2>
                       : copy.unit == 4 ? copy_in_units<4>
                       : copy.unit == 8 ? copy_in_units<8>
                                        : copy_in_units<16>;
  by_unit(copy, begin, end);
}

}  // namespace gridloomd
