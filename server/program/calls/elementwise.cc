// The operations that move or map elements one by one.
#include <fmt/ranges.h>

#include <algorithm>

#include "server/program/calls/maker.h"

namespace gridloomd {
namespace {

// For the broadcast of all the arguments that are arrays.
Array reserve_result(Maker& maker, const ElementType& type) {
  const auto [shape, model] = broadcast_of(maker.call);
  return model ? maker.workshop.reserve_like(*model, type, shape)
               : maker.workshop.reserve(type, shape);
}

Array reshaped(Maker& maker, Array array, const Dims& shape) {
  array = untransposed(maker, array);
  Array result = maker.make(maker.workshop.reserve(array.type, shape));
  Layout work =
      result.layout.replicated ? Layout::whole(array.view.boxed().shape()) : maker.work_on(array);
  if (work.replicated && !result.layout.replicated) work = Layout::on_first_worker(work.shape);
  maker.run("reshape", {RoutineKind::reshape, work},
            {{array, abi::Role::whole, work}, {result, abi::Role::result, result.layout}});
  return result;
}

}  // namespace

Array make_copy(Maker& maker) {
  Array source = maker.converted(maker.array(0), maker.call.type.value_or(maker.array(0).type));
  const Placement& placement = maker.call.placement;
  const bool is_placed = placement.axes || !placement.weights.empty();
  if (!is_placed && source.buffer() != maker.array(0).buffer()) return source;
  Array result =
      maker.make(is_placed ? maker.workshop.reserve(source.type, source.shape(), placement)
                           : maker.workshop.reserve_like(source, source.type, source.shape()));
  maker.assign(result, source);
  return result;
}

Array make_iota(Maker& maker) {
  const ElementType type = maker.call.type.value_or(ElementType::of(abi::Scalar::int64));
  if (maker.call.shape.size() != 1 || type.is_record())
    refuse(ErrorKind::invalid, "iota makes numbers, in a shape of one axis");
  Array result = maker.make(maker.workshop.reserve(type, checked_shape(maker.call.shape, type.size),
                                                   maker.call.placement));
  // Wide enough for any position, and for a step down.
  const char kind = traits(type.scalar).kind;
  const char* wide = kind == 'c' ? "complex<double>" : kind == 'f' ? "double" : "int64_t";
  maker.launch(fmt::format("iota<{}, {}>", cpp_name(type), wide),
               {result, maker.call.arguments[0], maker.call.arguments[1]});
  return result;
}

Array make_transform(Maker& maker) {
  std::string name = "transform<" + maker.function();
  for (int i = 0; i < std::ssize(maker.call.arguments); ++i) {
    const auto* array = std::get_if<Array>(&maker.call.arguments[i]);
    name += ", " + (array ? maker.element(*array, i)
                          : fmt::format("ArgumentOf<{}, {}>", maker.function(), i));
  }
  name += ">";
  Array result = maker.make(reserve_result(maker, maker.builtin(name)->parameters[0].type));
  std::vector<Argument> arguments{result};
  arguments.insert(arguments.end(), maker.call.arguments.begin(), maker.call.arguments.end());
  maker.launch(name, arguments);
  return result;
}

Array make_combination(Maker& maker) {
  const Array& first = maker.array(0);
  const std::string name = fmt::format("combine<{}, {}>", maker.element(first), maker.op());
  Array result = maker.make(reserve_result(maker, first.type));
  if (!maker.has(1)) maker.assign(result, first);
  for (std::size_t i = 1; maker.has(i); ++i)
    maker.launch(name, {i == 1 ? first : result, maker.call.arguments[i], result});
  return result;
}

// A launch transposes by tiles, and so several times as fast as a routine would.
Array untransposed(Maker& maker, const Array& array) {
  const PerAxis<ViewAxis>& axes = array.view.axes;
  const bool pays = axes.size() > 1 && !array.view.is_innermost(axes.size() - 1) &&
                    axes[axes.size() - 1].extent >= 64 && product(array.shape()) >= Int{1} << 20;
  return pays ? maker.within({.function = "copy", .arguments = {array}}) : array;
}

Array flattened(Maker& maker, const Array& array) {
  if (array.shape().size() <= 1) return array.viewed(array.view.boxed());
  return reshaped(maker, array, {product(array.shape())});
}

Array make_reshaped(Maker& maker) {
  const Array& array = maker.array(0);
  const Int size = product(array.shape());
  std::vector<Int> extents = maker.call.shape;
  if (const auto open = std::ranges::find(extents, -1); open != extents.end()) {
    *open = 1;
    *open = size / std::max<Int>(product(checked_shape(extents, 1)), 1);
  }
  const Dims shape = checked_shape(extents, array.type.size);
  if (product(shape) != size) {
    refuse(ErrorKind::shape, "an array of shape {} cannot take the shape ({})",
           to_string(array.shape()), fmt::join(maker.call.shape, ", "));
  }
  return reshaped(maker, shape.size() > 1 ? flattened(maker, array) : array, shape);
}

Array make_random(Maker& maker) {
  const Call& call = maker.call;
  const bool is_whole = call.function == "integers";
  const ElementType type =
      call.type.value_or(ElementType::of(is_whole ? abi::Scalar::int64 : abi::Scalar::float64));
  if (type.is_record() || std::string_view(is_whole ? "biu" : "f").find(traits(type.scalar).kind) ==
                              std::string_view::npos)
    refuse(ErrorKind::type, "{} does not make {}", call.function, type.name());
  const auto value = [&](int i) {
    const auto* number = std::get_if<Number>(&call.arguments[i]);
    if (number == nullptr) refuse(ErrorKind::type, "the bounds of integers are numbers");
    return std::visit([](auto x) { return std::complex<long double>(x).real(); }, *number);
  };
  if (is_whole && value(1) > value(2))
    refuse(ErrorKind::invalid, "there are no integers between these bounds");
  std::vector<Argument> arguments{maker.make(
      maker.workshop.reserve(type, checked_shape(call.shape, type.size), call.placement))};
  arguments.insert(arguments.end(), call.arguments.begin(), call.arguments.end());
  maker.launch(fmt::format("{}<{}>", call.function, cpp_name(type)), arguments);
  return std::get<Array>(arguments[0]);
}

}  // namespace gridloomd
