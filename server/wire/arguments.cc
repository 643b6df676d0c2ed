#include "server/wire/arguments.h"

#include "server/core/error.h"

namespace gridloomd {
namespace {

namespace v1 = gridloom::v1;

Number from_wire(const v1::Number& number) {
  switch (number.kind_case()) {
    case v1::Number::kInteger: return number.integer();
    case v1::Number::kLargeInteger: return number.large_integer();
    case v1::Number::kReal: return number.real();
    case v1::Number::kComplex:
      return std::complex(number.complex().real(), number.complex().imag());
    default: return number.boolean();
  }
}

Slice from_wire(const v1::Slice& slice) {
  Slice result;
  if (slice.has_start()) result.start = slice.start();
  if (slice.has_stop()) result.stop = slice.stop();
  if (slice.has_step()) result.step = slice.step();
  return result;
}

WithFootprint from_wire(const v1::Footprint& footprint, const Builder& names) {
  WithFootprint result{names.array(footprint.array())};
  if (!footprint.index().empty()) result.list = names.array(footprint.index());
  if (footprint.box_size() > abi::max_axes)
    refuse(ErrorKind::shape, "a footprint has over {} axes", abi::max_axes);
  for (const v1::FootprintAxis& axis : footprint.box()) {
    if (axis.follows() < 0)
      refuse(ErrorKind::shape, "a footprint follows an axis from 0 on, not {}", axis.follows());
    result.box.axes.push_back(
        {axis.has_follows() ? axis.follows() : FootprintAxis::fixed,
         axis.has_scale() ? axis.scale() : 1, axis.has_divisor() ? axis.divisor() : 1, axis.low(),
         axis.has_high() || axis.has_follows() ? axis.high() : FootprintAxis::far});
  }
  return result;
}

Argument from_wire(const v1::Argument& argument, const Builder& names) {
  switch (argument.kind_case()) {
    case v1::Argument::kArray: return names.array(argument.array());
    case v1::Argument::kNumber: return from_wire(argument.number());
    case v1::Argument::kRecord: {
      Record record;
      for (const v1::Number& field : argument.record().fields()) {
        record.fields.push_back(from_wire(field));
      }
      return record;
    }
    case v1::Argument::kPadded: {
      const v1::Padded& padded = argument.padded();
      std::vector<std::string> modes(padded.mode().begin(), padded.mode().end());
      if (modes.empty()) modes.emplace_back("constant");
      return Padded{names.array(padded.array()), std::move(modes), from_wire(padded.value())};
    }
    case v1::Argument::kFootprint: return from_wire(argument.footprint(), names);
    default: refuse(ErrorKind::invalid, "an argument is empty");
  }
}

Subscript from_wire(const v1::Subscript& subscript) {
  switch (subscript.kind_case()) {
    case v1::Subscript::kAt: return subscript.at();
    case v1::Subscript::kSlice: return from_wire(subscript.slice());
    case v1::Subscript::kNewAxis: return NewAxis{};
    case v1::Subscript::kEllipsis: return Ellipsis{};
    default: refuse(ErrorKind::invalid, "a subscript is empty");
  }
}

}  // namespace

std::vector<Argument> from_wire(const Repeated<v1::Argument>& arguments, const Builder& names) {
  if (std::size_t(arguments.size()) > max_arguments) {
    refuse(ErrorKind::type, "{} arguments are given; the limit is {}", arguments.size(),
           max_arguments);
  }
  std::vector<Argument> result;
  result.reserve(arguments.size());
  for (const v1::Argument& argument : arguments) result.push_back(from_wire(argument, names));
  return result;
}

std::vector<Subscript> from_wire(const Repeated<v1::Subscript>& index) {
  std::vector<Subscript> result;
  result.reserve(index.size());
  for (const v1::Subscript& subscript : index) result.push_back(from_wire(subscript));
  return result;
}

Over from_wire(const v1::Over& over) {
  Over result{{over.shape().begin(), over.shape().end()}, {}};
  for (const v1::Slice& slice : over.slices()) result.slices.push_back(from_wire(slice));
  return result;
}

Tuning from_wire(const v1::Tuning& tuning) {
  const std::string& name = tuning.fusion();
  if (!name.empty() && name != "auto" && name != "off" && name != "eager") {
    refuse(ErrorKind::invalid, "fusion is auto, off or eager, not '{:.40}'", name);
  }
  using enum Tuning::Fusion;
  return {name == "off"     ? off
          : name == "eager" ? eager
                            : automatic,
          tuning.depth(),
          tuning.thread_rows(),
          tuning.thread_columns(),
          tuning.warps(),
          tuning.rebalance()};
}

Placement from_wire(const v1::Placement& placement) {
  if (placement.replicated() && placement.split_size() + placement.weights_size() > 0)
    refuse(ErrorKind::invalid, "a replicated array has no split axes or weights");
  Placement result{.weights = {placement.weights().begin(), placement.weights().end()}};
  if (placement.replicated() || placement.split_size() > 0)
    result.axes.emplace(placement.split().begin(), placement.split().end());
  return result;
}

Call from_wire(const v1::Call& call, const Builder& names) {
  Call result{.function = call.function(),
              .arguments = from_wire(call.args(), names),
              .shape = {call.shape().begin(), call.shape().end()},
              .placement = from_wire(call.placement()),
              .keepdims = call.keepdims(),
              .exclusive = call.exclusive(),
              .descending = call.descending(),
              .in_place = call.in_place()};
  for (int i = 0; i < call.args_size(); ++i) {
    const std::string& name = call.args(i).number().dtype();
    if (name.empty()) continue;
    const ElementType type = ElementType::named(name);
    if (type.is_record() || !convert(std::get<Number>(result.arguments[i]), type.scalar))
      refuse(ErrorKind::type, "argument {} is no {}", i + 1, type.name());
    result.number_types[i] = type.scalar;
  }
  if (call.no_axes() || call.axes_size() > 0)
    result.axes.emplace(call.axes().begin(), call.axes().end());
  if (!call.op().empty()) result.op = names.function(call.op());
  if (!call.dtype().empty()) result.type = ElementType::named(call.dtype());
  return result;
}

KernelSource from_wire(const v1::Kernel& kernel) {
  return {kernel.name(), kernel.source(), kernel.fast_math(), kernel.file(), kernel.first_line()};
}

}  // namespace gridloomd
