#include "server/device/strided.h"

#include <bit>

namespace gridloomd {

Strided Strided::of(const char* block, const Frame& frame) {
  const Int offset = frame.offset_of(Dims::filled(frame.box.axes(), 0));
  return {reinterpret_cast<std::uintptr_t>(block) + offset, frame.strides};
}

char* Strided::at(const Dims& position) const {
  return reinterpret_cast<char*>(shifted(position).origin);
}

Strided Strided::shifted(const Dims& by) const {
  Strided result = *this;
  for (int axis = 0; axis < by.size(); ++axis) result.origin += by[axis] * strides[axis];
  return result;
}

Strided Strided::viewed(const View& view) const {
  Strided result{shifted(view.origin).origin, {}};
  for (const ViewAxis& axis : view.axes) {
    result.strides.push_back(axis.source == ViewAxis::repeats ? 0
                                                              : strides[axis.source] * axis.step);
  }
  return result;
}

void add_copy(std::vector<BoxCopy>& copies, const Strided& to, const Strided& from,
              const Box& points, int element_size) {
  if (points.empty()) return;
  BoxCopy& copy = copies.emplace_back(BoxCopy{from.at(points.low), to.at(points.low)});

  // The innermost axes that are contiguous on both sides form one run of bytes.
  Int run = element_size;
  int axes = points.axes();
  for (; axes > 0; --axes) {
    const int axis = axes - 1;
    if (points.extent(axis) > 1 && (to.strides[axis] != run || from.strides[axis] != run)) break;
    run *= points.extent(axis);
  }

  auto alignment = reinterpret_cast<std::uintptr_t>(copy.from) |
                   reinterpret_cast<std::uintptr_t>(copy.to) | run | 16;
  const auto add_axis = [&](Int count, Int to_stride, Int from_stride) {
    copy.count[copy.axes] = count;
    copy.to_stride[copy.axes] = to_stride;
    copy.from_stride[copy.axes++] = from_stride;
  };
  for (int axis = 0; axis < axes; ++axis) {
    if (points.extent(axis) == 1) continue;
    add_axis(points.extent(axis), to.strides[axis], from.strides[axis]);
    alignment |= to.strides[axis] | from.strides[axis];
  }
  copy.unit = 1 << std::countr_zero(alignment);
  if (run > copy.unit || copy.axes == 0) add_axis(run / copy.unit, copy.unit, copy.unit);
}

}  // namespace gridloomd
