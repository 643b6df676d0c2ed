#include "server/program/calls/maker.h"

#include "server/program/scatters.h"

namespace gridloomd {

const Array& Maker::array(std::size_t argument) const {
  const auto* found = std::get_if<Array>(&call.arguments.at(argument));
  if (found == nullptr)
    refuse(ErrorKind::type, "argument {} of {} must be an array", argument + 1, call.function);
  return *found;
}

const Array& Maker::numbers(std::size_t argument) const {
  if (array(argument).type.is_record())
    refuse(ErrorKind::type, "{} takes numbers, not records", call.function);
  return array(argument);
}

std::optional<int> Maker::axis_of(const Array& array) const {
  if (!call.axes) return std::nullopt;
  if (call.axes->size() != 1)
    refuse(ErrorKind::shape, "{} takes one axis, not {}", call.function, call.axes->size());
  return checked_axis(call.axes->front(), array.shape());
}

KernelSource Maker::user() const { return has_users_op() ? *call.op : KernelSource{}; }

std::string Maker::function() const {
  if (call.op && !has_users_op()) {
    refuse(ErrorKind::invalid,
           "there is no function '{:.40}'; {} takes a C++ function with its source", call.op->name,
           call.function);
  }
  if (!has_users_op())
    refuse(ErrorKind::invalid, "{} needs `op`: a C++ function with its source", call.function);
  return "F";
}

std::string Maker::op() const {
  if (has_users_op()) return function();
  const std::map<std::string, std::string> names{
      {"plus", "Plus"},   {"times", "Times"},      {"min", "Minimum"},
      {"max", "Maximum"}, {"fmin", "LeastNumber"}, {"fmax", "GreatestNumber"}};
  const auto found = names.find(call.op ? call.op->name : "plus");
  if (found == names.end()) {
    refuse(
        ErrorKind::invalid,
        "'{:.40}' is no operator; use plus, times, min, max, fmin or fmax, or give its C++ source",
        call.op->name);
  }
  return found->second;
}

std::string Maker::element(const Array& array, int argument) const {
  if (!array.type.is_record()) return cpp_name(array.type);
  if (!has_users_op())
    refuse(ErrorKind::type, "{} takes numbers, not records, unless it gets an operator for them",
           call.function);
  return fmt::format("ArgumentOf<{}, {}>", function(), argument);
}

Array Maker::make(const Array& reserved, bool zeroed) {
  steps_.emplace_back(Create{reserved, zeroed});
  made_.push_back(reserved.buffer());
  return reserved;
}

KernelPtr Maker::builtin(const std::string& name) const { return workshop.builtin(name, user()); }

void Maker::launch(const std::string& name, const std::vector<Argument>& arguments,
                   const Over& over) {
  append_launch(check_launch(builtin(name), arguments, over, workshop.target()), workshop, steps_);
}

void Maker::assign(const Array& target, const Argument& value) {
  steps_.emplace_back(workshop.assign(target, value));
}

Array Maker::within(const Call& inner) {
  Array result = append_call(inner, workshop, steps_).value();
  made_.push_back(result.buffer());
  return result;
}

void Maker::run(const std::string& name, Routine routine, const std::vector<Part>& operands) {
  const Dims& shape = routine.work.shape;
  Launch launch{.range = {shape, Box::of(shape), Dims::filled(shape.size(), 1)}};
  std::vector<Parameter> parameters;
  for (const auto& [array, role, parts] : operands) {
    if (array.is_counter)
      refuse(ErrorKind::invalid, "{} cannot take the step's number", call.function);
    parameters.push_back({role, array.type});
    launch.operands.push_back({.array = array.viewed(array.view.boxed()), .parts = parts});
  }
  launch.kernel = workshop.routine(name, user(), std::move(parameters));
  launch.routine = std::move(routine);
  steps_.emplace_back(std::move(launch));
}

Array Maker::converted(const Array& array, const ElementType& type) {
  if (array.type.matches(type)) return array;
  if (array.type.is_record() || type.is_record() ||
      (traits(array.type.scalar).kind == 'c' && traits(type.scalar).kind != 'c')) {
    refuse(ErrorKind::type, "{} does not convert to {}", array.type.name(), type.name());
  }
  Array result = make(workshop.reserve_like(array, type, array.shape()));
  launch(fmt::format("convert<{}, {}>", cpp_name(array.type), cpp_name(type)), {array, result});
  return result;
}

Layout Maker::work_on(const Array& array) const {
  Layout even = Layout::choose(array.view.boxed().shape(), workshop.target());
  const std::optional<Layout> held = array.layout.seen_through(array.view.boxed());
  const bool is_fair =
      held && product(even.shape) > 0 &&
      (array.is_whole() || held->largest_box().volume() <= 2 * even.largest_box().volume());
  return is_fair ? *held : even;
}

void Maker::append_to(Steps& steps, BufferId result) && {
  std::move(steps_.begin(), steps_.end(), std::back_inserter(steps));
  for (const BufferId buffer : made_) {
    if (buffer != result) steps.emplace_back(Free{buffer});
  }
}

}  // namespace gridloomd
