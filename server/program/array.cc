#include "server/program/array.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "server/core/error.h"

namespace gridloomd {

Array Array::whole(BufferId buffer, ElementType type, const Dims& shape, Layout layout) {
  return {std::move(type), std::move(layout), View::whole(buffer, shape)};
}

bool Array::is_whole() const {
  return !is_counter && view == View::whole(buffer(), shape()) &&
         view.boxed().shape() == layout.shape;
}

Progression resolve(const Slice& slice, Int extent) {
  const Int step = std::clamp(slice.step.value_or(1), -max_array_bytes, max_array_bytes);
  if (step == 0) refuse(ErrorKind::invalid, "a slice's step cannot be 0");
  const Int lowest = step > 0 ? 0 : -1, highest = lowest + extent;
  const auto bound = [&](const std::optional<Int>& given, Int absent) {
    return given ? std::clamp(*given < 0 ? *given + extent : *given, lowest, highest) : absent;
  };
  const Int first = bound(slice.start, step > 0 ? lowest : highest);
  const Int stop = bound(slice.stop, step > 0 ? highest : lowest);
  const Int count = step > 0 ? ceil_div(stop - first, step) : ceil_div(first - stop, -step);
  if (count <= 0) return {0, 1, 0};
  return {first, count == 1 ? 1 : step, count};
}

View indexed(const View& view, std::span<const Subscript> index) {
  int consumed = 0, ellipses = 0;
  for (const Subscript& subscript : index) {
    consumed += std::holds_alternative<Int>(subscript) || std::holds_alternative<Slice>(subscript);
    ellipses += std::holds_alternative<Ellipsis>(subscript);
  }
  if (consumed > view.axes.size()) {
    refuse(ErrorKind::index, "{} indices are too many for an array of shape {}", consumed,
           to_string(view.shape()));
  }
  if (ellipses > 1) refuse(ErrorKind::index, "an index can have only one ellipsis");

  View result{view.buffer, view.origin, {}};
  int axis = 0;
  const auto add = [&](const ViewAxis& added) {
    if (result.axes.size() == abi::max_axes) {
      refuse(ErrorKind::shape, "an array can have at most {} axes", abi::max_axes);
    }
    result.axes.push_back(added);
  };
  const auto start_at = [&](Int position) {
    const ViewAxis& taken = view.axes[axis++];
    if (taken.source != ViewAxis::repeats) result.origin[taken.source] += position * taken.step;
    return taken;
  };
  const Overloaded apply{
      [&](Int at) {
        const Int extent = view.axes[axis].extent;
        if (at < -extent || at >= extent) {
          refuse(ErrorKind::index, "index {} is out of bounds for axis {} with size {}", at, axis,
                 extent);
        }
        start_at(at < 0 ? at + extent : at);
      },
      [&](const Slice& slice) {
        const Progression points = resolve(slice, view.axes[axis].extent);
        const ViewAxis taken = start_at(points.first);
        add({taken.source, points.count > 1 ? taken.step * points.step : 1, points.count});
      },
      [&](NewAxis) { add({ViewAxis::repeats, 1, 1}); },
      [&](Ellipsis) {
        for (int i = consumed; i < view.axes.size(); ++i) add(start_at(0));
      }};
  for (const Subscript& subscript : index) std::visit(apply, subscript);
  if (ellipses == 0) apply(Ellipsis{});
  return result;
}

View transposed(const View& view, std::span<const Int> axes) {
  const int count = view.axes.size();
  PerAxis<int> order;
  for (const Int axis : axes) {
    const Int from = axis < 0 ? axis + count : axis;
    if (std::ssize(axes) != count || from < 0 || from >= count ||
        std::ranges::contains(order, from)) {
      refuse(ErrorKind::shape, "axes ({}) are no permutation for an array of shape {}",
             fmt::join(axes.first(std::min<std::size_t>(axes.size(), 12)), ", "),
             to_string(view.shape()));
    }
    order.push_back(static_cast<int>(from));
  }
  return view.transposed(order);
}

Array moved_axis(const Array& array, int from, int to) {
  PerAxis<int> order;
  for (int axis = 0, next = 0; axis < array.view.axes.size(); ++axis) {
    next += axis != to && next == from;
    order.push_back(axis == to ? from : next++);
  }
  return array.viewed(array.view.transposed(order));
}

Array first_along(const Array& array, int axis) {
  std::vector<Subscript> index(axis, Slice{});
  index.emplace_back(Int{0});
  return indexed(array, index);
}

}  // namespace gridloomd
