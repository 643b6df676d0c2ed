#include "server/program/operands.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "server/core/error.h"

namespace gridloomd {
namespace {

using abi::Role;

// How far Near may reach in all: the product of (2 * radius + 1) over its axes.
constexpr Int max_window_points = Int{1} << 27;
constexpr Int max_footprint_scale = Int{1} << 20;

abi::Edge edge_named(const std::string& mode) {
  constexpr std::array names{"constant", "edge", "reflect", "symmetric", "wrap"};
  const auto* found = std::ranges::find(names, mode);
  if (found == names.end()) {
    refuse(ErrorKind::invalid, "'{:.40}' is no edge rule; use one of {}", mode,
           fmt::join(names, ", "));
  }
  return static_cast<abi::Edge>(found - names.begin());
}

class Binder {
 public:
  Binder(const Kernel& kernel, int index)
      : kernel_(kernel), index_(index), parameter_(kernel.parameters[index]) {}

  Operand operator()(const Number& number) const {
    if (parameter_.role == Role::group) return block({number});
    if (parameter_.role == Role::random)
      return {.constant = {fit(number, abi::Scalar::uint64)[0], 0}};
    if (parameter_.role == Role::shared) return {.constant = {fit(number, abi::Scalar::uint32)[0]}};
    expect_constant("a number");
    if (parameter_.type.is_record()) mismatch(ErrorKind::type, "takes a record, not a number");
    const ScalarWords words = fit(number, parameter_.type.scalar);
    return {.constant = {words.begin(), words.end()}};
  }

  Operand operator()(const Record& record) const {
    if (parameter_.role == Role::group) return block(record.fields);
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
    if (parameter_.is_row() && array.shape().empty())
      mismatch(ErrorKind::shape, "takes an array with at least one axis");
    return {.array = array,
            .footprint = Footprint::all(parameter_.role == Role::whole ? parameter_.axes : 0)};
  }

  Operand operator()(const Padded& padded) const {
    if (parameter_.role != Role::near) mismatch(ErrorKind::type, "is no Near, so cannot be padded");
    expect_type(padded.array);
    const int axes = parameter_.axes;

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

  Operand operator()(const WithFootprint& given) const {
    if (parameter_.role != Role::whole)
      mismatch(ErrorKind::type, "is no Whole, so takes no footprint");
    Operand operand = (*this)(given.array);
    if (given.list) {
      const abi::Scalar type = given.list->type.scalar;
      if (type != abi::Scalar::int32 && type != abi::Scalar::int64)
        mismatch(ErrorKind::type,
                 "takes an index array of int32 or int64, not " + given.list->type.name());
      if (!given.box.axes.empty() || given.list->is_counter)
        mismatch(ErrorKind::invalid, "takes a box or an index array as its footprint");
      operand.list = given.list;
      return operand;
    }
    if (given.box.axes.size() != parameter_.axes)
      mismatch(ErrorKind::shape, fmt::format("has {} axes, but its footprint has {}",
                                             parameter_.axes, given.box.axes.size()));
    operand.footprint = given.box;
    for (FootprintAxis& axis : operand.footprint.axes) {
      if (std::min(axis.scale, axis.divisor) < 1 ||
          std::max(axis.scale, axis.divisor) > max_footprint_scale)
        mismatch(ErrorKind::invalid,
                 "takes a footprint whose scales and divisors are from 1 to 2^20");
      for (Int* end : {&axis.low, &axis.high})
        *end = std::clamp(*end, -FootprintAxis::far, FootprintAxis::far);
    }
    return operand;
  }

 private:
  [[noreturn]] void mismatch(ErrorKind kind, std::string_view what) const {
    refuse(kind, "{} {}", kernel_.describe(index_), what);
  }

  void expect_constant(std::string_view given) const {
    if (parameter_.role != Role::value) {
      mismatch(ErrorKind::type,
               fmt::format("takes {}, not {}", takes_constants() ? "a number" : "an array", given));
    }
  }

  void expect_type(const Array& array) const {
    if (takes_constants())
      mismatch(ErrorKind::type, fmt::format("takes {}, not an array",
                                            parameter_.role == Role::random ? "a seed" : "a size"));
    check_type(kernel_, index_, array);
    const bool has_axes = parameter_.role == Role::near || parameter_.role == Role::whole ||
                          parameter_.role == Role::scatter;
    if (has_axes && array.shape().size() != parameter_.axes) {
      mismatch(ErrorKind::shape, fmt::format("has {} axes, but the array's shape is {}",
                                             parameter_.axes, to_string(array.shape())));
    }
  }

  bool takes_constants() const {
    return parameter_.role == Role::random || parameter_.role == Role::group ||
           parameter_.role == Role::shared;
  }

  Operand block(const std::vector<Number>& extents) const {
    Operand operand;
    Int room = abi::max_group_points;
    for (const Number& extent : extents) {
      const auto points = Int(operand.constant.emplace_back(fit(extent, abi::Scalar::int64)[0]));
      room = points < 1 ? 0 : room / points;
    }
    if (std::ssize(extents) != parameter_.axes || room == 0) {
      mismatch(
          ErrorKind::shape,
          fmt::format("takes a block shape of {} axes, with 1 to {} points, not ({})",
                      parameter_.axes, abi::max_group_points,
                      fmt::join(std::span(reinterpret_cast<const Int*>(operand.constant.data()),
                                          std::min<std::size_t>(extents.size(), 8)),
                                ", ")));
    }
    return operand;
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

}  // namespace

void check_type(const Kernel& kernel, int parameter, const Array& array) {
  const ElementType& type = kernel.parameters[parameter].type;
  if (!array.type.matches(type))
    refuse(ErrorKind::type, "{} takes {}, but the array holds {}", kernel.describe(parameter),
           type.name(), array.type.name());
}

Operand bind_operand(const Kernel& kernel, int parameter, const Argument& argument) {
  return std::visit(Binder(kernel, parameter), argument);
}

}  // namespace gridloomd
