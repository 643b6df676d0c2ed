#include "server/program/launch_check.h"

#include <fmt/format.h>

#include <algorithm>

#include "server/core/error.h"
#include "server/program/operands.h"

namespace gridloomd {
namespace {

using abi::Role;

// A block's accumulators and its own bookkeeping take some of a GPU's shared memory.
constexpr Int cpu_shared_bytes = 1 << 20, reserved_shared_bytes = 64;

bool is_pointwise(const Launch& launch, int i) {
  const Role role = launch.kernel->parameters[i].role;
  return launch.operands[i].array && role != Role::accumulator && role != Role::whole &&
         role != Role::scatter;
}

Dims shape_of_points(const Launch& launch, int i) {
  const Dims shape = launch.operands[i].array->shape();
  return Dims::copied(shape.begin(),
                      shape.size() - (launch.kernel->parameters[i].is_row() ? 1 : 0));
}

std::string_view apart_from_rows(const Launch& launch, int i) {
  return launch.kernel->parameters[i].is_row() ? " without its last axis (a Row's own)" : "";
}

// With the range's axes, and then its own last one.
View as_rows(const View& view, Dims extent) {
  if (extent.size() == abi::max_axes)
    refuse(ErrorKind::shape, "rows need an axis beyond the range's {}", abi::max_axes);
  extent.push_back(view.shape()[view.axes.size() - 1]);
  return view.broadcast(extent);
}

Dims common_shape(const Launch& launch) {
  Dims shape;
  for (int i = 0; i < std::ssize(launch.operands); ++i) {
    if (!is_pointwise(launch, i)) continue;
    const Dims own = shape_of_points(launch, i);
    const std::optional<Dims> both = broadcast(shape, own);
    if (!both) {
      refuse(
          ErrorKind::shape, "{} has shape {}{}, which does not match {} of the arguments before it",
          launch.kernel->describe(i), to_string(own), apart_from_rows(launch, i), to_string(shape));
    }
    shape = *both;
  }
  return checked_shape(shape, 1);
}

// The extent may still have no axes.
Range range_of(const Dims& shape, const Over& over) {
  Range range{shape, Box::of(shape), Dims::filled(shape.size(), 1)};
  if (!over.shape.empty() && !over.slices.empty()) {
    refuse(ErrorKind::invalid, "over= takes a shape or slices, not both");
  }
  if (!over.shape.empty()) {
    // The arguments broadcast to the shape, or it is their leading corner.
    const Dims wanted = checked_shape(over.shape, 1);
    range = {wanted, Box::of(wanted), Dims::filled(wanted.size(), 1)};
    const int added = wanted.size() - shape.size();
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (added < 0 || (shape[axis] != 1 && shape[axis] < wanted[axis + added])) {
        refuse(ErrorKind::shape, "over={} does not fit the arguments' shape {}", to_string(wanted),
               to_string(shape));
      }
      range.extent[axis + added] = std::max(shape[axis], wanted[axis + added]);
    }
  }
  if (std::ssize(over.slices) > shape.size()) {
    refuse(ErrorKind::shape, "over= has {} slices, but the arguments' shape is {}",
           over.slices.size(), to_string(shape));
  }
  for (int axis = 0; axis < std::ssize(over.slices); ++axis) {
    const auto [first, step, count] = resolve(over.slices[axis], shape[axis]);
    const Int last = first + (count - 1) * step;
    range.box.low[axis] = step > 0 ? first : last;
    range.box.high[axis] = (step > 0 ? last : first) + 1;
    range.step[axis] = std::abs(step);
  }
  return range;
}

void check_against_extent(const Launch& launch, int i) {
  const Parameter& parameter = launch.kernel->parameters[i];
  const Dims& extent = launch.range.extent;
  if ((parameter.role == Role::index || parameter.role == Role::group) &&
      parameter.axes != extent.size()) {
    refuse(ErrorKind::shape, "{} is {} of {} axes, but the range is {}{}",
           launch.kernel->describe(i), parameter.role == Role::index ? "an Index" : "a Group",
           parameter.axes, to_string(extent), extent.empty() ? "; give its shape with over=" : "");
  }
  if (is_pointwise(launch, i) && parameter.role != Role::value &&
      shape_of_points(launch, i) != extent) {
    refuse(ErrorKind::shape,
           "{} has shape {}{}, but the range is {}; only a parameter passed by value broadcasts",
           launch.kernel->describe(i), to_string(shape_of_points(launch, i)),
           apart_from_rows(launch, i), to_string(extent));
  }
}

void fit_footprint(const Kernel& kernel, int i, Operand& operand, const Dims& extent) {
  for (const FootprintAxis& axis : operand.footprint.axes) {
    if (axis.follows < FootprintAxis::fixed || axis.follows >= extent.size())
      refuse(ErrorKind::shape, "the footprint of {} follows axis {}, but the range is {}",
             kernel.describe(i), axis.follows, to_string(extent));
    if (axis.follows >= 0 &&
        extent[int(axis.follows)] / axis.divisor > FootprintAxis::far / axis.scale)
      refuse(ErrorKind::shape, "the footprint of {} reaches beyond 2^58", kernel.describe(i));
  }
  if (!operand.list) return;
  View& view = operand.list->view;
  const Dims given = view.shape();
  if (given.size() <= extent.size())
    view = indexed(view, std::array<Subscript, 2>{Ellipsis{}, NewAxis{}});
  if (broadcast(Dims::copied(view.shape().begin(), view.axes.size() - 1), extent) != extent) {
    refuse(
        ErrorKind::shape,
        "the index array of {} has shape {}, but needs the range's {}, and perhaps one more axis",
        kernel.describe(i), to_string(given), to_string(extent));
  }
  view = as_rows(view, extent);
}

void check_groups(const Launch& launch, const Target& target) {
  const Kernel& kernel = *launch.kernel;
  Int groups = 0, bytes = 0, limit = target.shared_bytes - reserved_shared_bytes;
  for (int i = 0; i < std::ssize(kernel.parameters); ++i) {
    const Parameter& parameter = kernel.parameters[i];
    groups += parameter.role == Role::group;
    if (parameter.role == Role::shared)
      bytes += round_up(Int(launch.operands[i].constant[0]) * parameter.type.size, 16);
    if (parameter.role == Role::accumulator) limit -= Int{32} * parameter.state_size;
  }
  if (target.device == DeviceKind::cpu) limit = cpu_shared_bytes;
  if (groups > 1 || (groups == 0 && kernel.has(Role::shared)))
    refuse(ErrorKind::type,
           "kernel '{}' needs exactly one Group, which its Shared memory belongs to",
           kernel.source.name);
  if (groups > 0 && launch.range.stepped())
    refuse(ErrorKind::invalid, "kernel '{}' has a Group, so its over= cannot have steps",
           kernel.source.name);
  if (groups > 0 && bytes > limit)
    refuse(ErrorKind::invalid,
           "kernel '{}' asks for {} bytes of shared memory, but this device has {} for a group",
           kernel.source.name, bytes, limit);
}

}  // namespace

std::optional<Dims> broadcast(Dims a, Dims b) {
  if (a.size() < b.size()) std::swap(a, b);
  for (int axis = 0; axis < b.size(); ++axis) {
    Int& extent = a[axis + a.size() - b.size()];
    if (extent != b[axis] && extent != 1 && b[axis] != 1) return std::nullopt;
    if (extent == 1) extent = b[axis];
  }
  return a;
}

Box Launch::reach(int operand) const {
  const Parameter& parameter = kernel->parameters[operand];
  if (parameter.role == Role::accumulator) return Box::of({1});
  const Operand& given = operands[operand];
  if (given.parts || kernel->is_routine || parameter.role == Role::scatter)
    return given.array->view.box();
  if (!given.footprint.axes.empty()) return given.footprint.of(range.box, given.array->shape());
  Box box = range.box;
  if (parameter.role != Role::near || box.empty()) return box;
  for (int axis = 0; axis < box.axes(); ++axis) {
    box.low[axis] -= parameter.radius[axis];
    box.high[axis] += parameter.radius[axis];
    if (operands[operand].edges[axis] == abi::Edge::wrap &&
        (box.low[axis] < 0 || box.high[axis] > range.extent[axis])) {
      box.low[axis] = 0;
      box.high[axis] = range.extent[axis];
    }
  }
  return intersection(box, Box::of(range.extent));
}

Launch check_launch(KernelPtr kernel, std::span<const Argument> arguments, const Over& over,
                    const Target& target) {
  const std::vector<Parameter>& parameters = kernel->parameters;
  const auto wanted =
      std::ranges::count_if(parameters, [](const Parameter& p) { return p.role != Role::index; });
  if (wanted != std::ssize(arguments)) {
    refuse(ErrorKind::type, "kernel '{}' takes {} argument{}, but got {}{}",
           kernel->source.short_name(), wanted, wanted == 1 ? "" : "s", arguments.size(),
           wanted == std::ssize(parameters) ? "" : " (Index takes none)");
  }

  Launch launch{.kernel = std::move(kernel)};
  const int count = static_cast<int>(parameters.size());
  launch.operands.resize(count);
  auto argument = arguments.begin();
  for (int i = 0; i < count; ++i) {
    if (parameters[i].role == Role::index) continue;
    launch.operands[i] = bind_operand(*launch.kernel, i, *argument++);
  }

  launch.range = range_of(common_shape(launch), over);
  for (int i = 0; i < count; ++i) check_against_extent(launch, i);
  if (launch.range.extent.empty()) launch.range = range_of({1}, {});
  for (int i = 0; i < count; ++i) {
    Operand& operand = launch.operands[i];
    const Dims& extent = launch.range.extent;
    if (parameters[i].role == Role::whole) {
      fit_footprint(*launch.kernel, i, operand, extent);
    } else if (parameters[i].is_row()) {
      operand.array->view = as_rows(operand.array->view, extent);
      operand.footprint = Footprint::rows(extent.size());
    } else if (operand.array && parameters[i].role != Role::scatter) {
      operand.array->view =
          operand.array->view.broadcast(is_pointwise(launch, i) ? extent : Dims{1});
    }
  }
  check_groups(launch, target);
  check_aliasing(launch);
  return launch;
}

void check_aliasing(const Launch& launch) {
  const std::vector<Parameter>& parameters = launch.kernel->parameters;
  for (int i = 0; i < std::ssize(parameters); ++i) {
    const std::optional<Array>& array = launch.operands[i].array;
    if (array && array->is_counter && parameters[i].role != Role::value) {
      refuse(ErrorKind::invalid, "{} cannot take the step's number, which is passed by value only",
             launch.kernel->describe(i));
    }
    if (!parameters[i].writes()) continue;
    for (int j = 0; j < i; ++j) {
      if (parameters[j].writes() &&
          overlap(array->view, launch.reach(i), launch.operands[j].array->view, launch.reach(j))) {
        refuse(ErrorKind::invalid, "{} and {} are both written, and their arrays overlap",
               launch.kernel->describe(j), launch.kernel->describe(i));
      }
    }
  }
}

}  // namespace gridloomd
