#include "server/program/launch_check.h"

#include <fmt/format.h>

#include "server/core/error.h"

namespace gridloomd {
namespace {

using abi::Role;

// How far Near may reach in all: the product of (2 * radius + 1) over its axes.
constexpr Int max_window_points = Int{1} << 27;

abi::Edge edge_named(const std::string& mode) {
  constexpr std::array names{"constant", "edge", "reflect", "symmetric", "wrap"};
  const auto* found = std::find(names.begin(), names.end(), mode);
  if (found == names.end()) {
    refuse(ErrorKind::invalid, "'{:.40}' is no edge rule; use one of {}", mode,
           fmt::join(names, ", "));
  }
  return static_cast<abi::Edge>(found - names.begin());
}

// Makes the operand for one parameter.
class Binder {
 public:
  Binder(const Kernel& kernel, int index)
      : kernel_(kernel), index_(index), parameter_(kernel.parameters[index]) {}

  Operand operator()(const Number& number) const {
    expect_constant("a number");
    if (parameter_.type.is_record()) mismatch(ErrorKind::type, "takes a record, not a number");
    const ScalarWords words = fit(number, parameter_.type.scalar);
    return {.constant = {words.begin(), words.end()}};
  }

  Operand operator()(const Record& record) const {
    expect_constant("a record");
    const std::vector<abi::Scalar>& fields = parameter_.type.fields;
    if (!parameter_.type.is_record()) mismatch(ErrorKind::type, "takes a number, not a record");
    if (fields.empty()) {
      mismatch(ErrorKind::type,
               fmt::format("cannot take constants: its struct must be plain, with 1 to {} fields "
                           "that are real numbers",
                           abi::max_record_fields));
    }
    if (fields.size() != record.fields.size()) {
      mismatch(ErrorKind::type, fmt::format("is a struct of {} fields, but the record has {}",
                                            fields.size(), record.fields.size()));
    }
    Operand operand;
    for (std::size_t i = 0; i < fields.size(); ++i) {
      operand.constant.push_back(fit(record.fields[i], fields[i])[0]);
    }
    return operand;
  }

  Operand operator()(const Array& array) const {
    if (parameter_.role == Role::near) return (*this)(Padded{array, {"constant"}});
    expect_type(array);
    if (parameter_.role == Role::accumulator && !array.shape().empty()) {
      mismatch(ErrorKind::shape,
               "takes a 0-d array for its result, not one of shape " + to_string(array.shape()));
    }
    return {.array = array};
  }

  Operand operator()(const Padded& padded) const {
    if (parameter_.role != Role::near) mismatch(ErrorKind::type, "is no Near, so cannot be padded");
    expect_type(padded.array);
    const int axes = parameter_.axes;
    if (padded.array.shape().size() != axes) {
      mismatch(ErrorKind::shape, fmt::format("has {} axes, but the array's shape is {}", axes,
                                             to_string(padded.array.shape())));
    }
    if (padded.modes.size() != 1 && std::ssize(padded.modes) != axes) {
      mismatch(ErrorKind::shape,
               fmt::format("takes one edge rule, or {}, but got {}", axes, padded.modes.size()));
    }
    Operand operand{.array = padded.array};
    Int room = max_window_points;
    for (int axis = 0; axis < axes; ++axis) {
      operand.edges.push_back(edge_named(padded.modes[axis % padded.modes.size()]));
      room /= 2 * parameter_.radius[axis] + 1;
    }
    if (room == 0) mismatch(ErrorKind::shape, "reaches beyond the limit of 2^27 neighbours");
    // Records are padded with zeros, and so the value must be 0.
    const bool record = parameter_.type.is_record();
    const ScalarWords fill =
        fit(padded.value, record ? abi::Scalar::float64 : parameter_.type.scalar);
    if (record && fill[0] != 0) mismatch(ErrorKind::type, "holds records, which only 0 can pad");
    operand.constant.assign(fill.begin(), fill.end());
    return operand;
  }

 private:
  [[noreturn]] void mismatch(ErrorKind kind, std::string_view what) const {
    refuse(kind, "{} {}", kernel_.describe(index_), what);
  }

  void expect_constant(std::string_view given) const {
    if (parameter_.role != Role::value) {
      mismatch(ErrorKind::type, fmt::format("takes an array, not {}", given));
    }
  }

  void expect_type(const Array& array) const {
    if (!array.type.matches(parameter_.type)) {
      mismatch(ErrorKind::type, fmt::format("takes {}, but the array holds {}",
                                            parameter_.type.name(), array.type.name()));
    }
  }

  ScalarWords fit(const Number& number, abi::Scalar type) const {
    if (const auto words = convert(number, type)) return *words;
    mismatch(ErrorKind::type,
             fmt::format("takes {}, and {} does not fit", traits(type).name, to_string(number)));
  }

  const Kernel& kernel_;
  int index_;
  const Parameter& parameter_;
};

bool is_pointwise(const Launch& launch, int i) {
  return launch.operands[i].array && launch.kernel->parameters[i].role != Role::accumulator;
}

// NumPy's broadcasting, or nothing if the shapes do not allow it.
std::optional<Dims> broadcast(Dims a, Dims b) {
  if (a.size() < b.size()) std::swap(a, b);
  for (int axis = 0; axis < b.size(); ++axis) {
    Int& extent = a[axis + a.size() - b.size()];
    if (extent != b[axis] && extent != 1 && b[axis] != 1) return std::nullopt;
    if (extent == 1) extent = b[axis];
  }
  return a;
}

Dims common_shape(const Launch& launch) {
  Dims shape;
  for (int i = 0; i < std::ssize(launch.operands); ++i) {
    if (!is_pointwise(launch, i)) continue;
    const Dims own = launch.operands[i].array->shape();
    const std::optional<Dims> both = broadcast(shape, own);
    if (!both) {
      refuse(ErrorKind::shape,
             "{} has shape {}, which does not match {} of the arguments before it",
             launch.kernel->describe(i), to_string(own), to_string(shape));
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
  if (parameter.role == Role::index && parameter.axes != extent.size()) {
    refuse(ErrorKind::shape, "{} is an Index of {} axes, but the range is {}{}",
           launch.kernel->describe(i), parameter.axes, to_string(extent),
           extent.empty() ? "; give its shape with over=" : "");
  }
  if (is_pointwise(launch, i) && parameter.role != Role::value &&
      launch.operands[i].array->shape() != extent) {
    refuse(ErrorKind::shape,
           "{} has shape {}, but the range is {}; only a parameter passed by value broadcasts",
           launch.kernel->describe(i), to_string(launch.operands[i].array->shape()),
           to_string(extent));
  }
}

}  // namespace

Box Launch::reach(int operand) const {
  const Parameter& parameter = kernel->parameters[operand];
  if (parameter.role == Role::accumulator) return Box::of({1});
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

Launch check_launch(KernelPtr kernel, std::span<const Argument> arguments, const Over& over) {
  const std::vector<Parameter>& parameters = kernel->parameters;
  const auto wanted = std::count_if(parameters.begin(), parameters.end(),
                                    [](const Parameter& p) { return p.role != Role::index; });
  if (wanted != std::ssize(arguments)) {
    refuse(ErrorKind::type, "kernel '{}' takes {} argument{}, but got {}{}", kernel->source.name,
           wanted, wanted == 1 ? "" : "s", arguments.size(),
           wanted == std::ssize(parameters) ? "" : " (Index takes none)");
  }

  Launch launch{.kernel = std::move(kernel)};
  const int count = static_cast<int>(parameters.size());
  launch.operands.resize(count);
  auto argument = arguments.begin();
  for (int i = 0; i < count; ++i) {
    if (parameters[i].role == Role::index) continue;
    launch.operands[i] = std::visit(Binder(*launch.kernel, i), *argument++);
  }

  launch.range = range_of(common_shape(launch), over);
  for (int i = 0; i < count; ++i) check_against_extent(launch, i);
  if (launch.range.extent.empty()) launch.range = range_of({1}, {});
  for (int i = 0; i < count; ++i) {
    if (std::optional<Array>& array = launch.operands[i].array) {
      array->view = array->view.broadcast(is_pointwise(launch, i) ? launch.range.extent : Dims{1});
    }
  }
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
