#include "server/program/workshop.h"

#include "kernels/embedded.h"
#include "server/core/error.h"

namespace gridloomd {
namespace {

constexpr std::size_t max_kernels = 4096;

// As in NumPy, integers and bools are summed in 64 bits.
ElementType sum_type(const ElementType& type) {
  const char kind = traits(type.scalar).kind;
  if (kind == 'f' || kind == 'c') return type;
  return ElementType::of(kind == 'u' ? abi::Scalar::uint64 : abi::Scalar::int64);
}

}  // namespace

KernelPtr Workshop::kernel(const KernelSource& source) {
  if (const auto known = kernels_.find(source); known != kernels_.end()) return known->second;
  if (kernels_.size() == max_kernels) {
    refuse(ErrorKind::invalid,
           "a connection can define {} kernels; pass what varies as an argument, not in the source",
           max_kernels);
  }
  return kernels_.emplace(source, make_kernel(source, inspect_)).first->second;
}

Array Workshop::reserve(const ElementType& type, const Dims& shape) {
  return Array::whole(BufferId{++buffers_}, type, checked_shape(shape, type.size));
}

std::optional<Array> Workshop::call(std::string_view function, std::span<const Argument> arguments,
                                    Steps& steps) {
  const bool reduces = function == "sum" || function == "min" || function == "max";
  if (!reduces && function != "copy" && function != "fill") {
    refuse(ErrorKind::invalid, "'{:.40}' is no built-in; use sum, min, max, copy or fill",
           function);
  }
  if (arguments.size() != (function == "fill" ? 2 : 1) ||
      !std::holds_alternative<Array>(arguments[0])) {
    refuse(ErrorKind::type, "{} takes one array{}", function,
           function == "fill" ? " and a value" : "");
  }
  const auto& array = std::get<Array>(arguments[0]);
  if (reduces) return reduce(function, array, steps);
  if (function == "fill") {
    steps.emplace_back(assign(array, arguments[1]));
    return std::nullopt;
  }
  const Array result = reserve(array.type, array.shape());
  copy(result, array, steps);
  return result;
}

void Workshop::copy(const Array& target, const Array& source, Steps& steps) {
  Launch launch = assign(target, source);
  steps.emplace_back(Create{target, false});
  steps.emplace_back(std::move(launch));
}

Launch Workshop::builtin(const std::string& name, const std::vector<Argument>& arguments) {
  const std::string file = "kernels/builtins.cc";
  return check_launch(kernel({name, std::string(embedded_file(file)), false, file}), arguments);
}

Launch Workshop::assign(const Array& target, Argument value) {
  // As in NumPy, the value may have further leading axes of one element.
  while (auto* array = std::get_if<Array>(&value)) {
    if (array->shape().size() <= target.shape().size() || array->shape()[0] != 1) break;
    array->view = indexed(array->view, std::array<Subscript, 1>{Int{0}});
  }
  const ElementType& type = target.type;
  const std::string element = type.is_record() ? fmt::format("Bytes<{}>", type.size)
                                               : std::string(traits(type.scalar).cpp_name);
  return builtin(fmt::format("assign<{}>", element), {target, value});
}

Array Workshop::reduce(std::string_view function, const Array& array, Steps& steps) {
  if (array.type.is_record()) refuse(ErrorKind::type, "{} takes numbers, not records", function);
  const bool sums = function == "sum";
  if (!sums && product(array.shape()) == 0) {
    refuse(ErrorKind::shape, "{} of an empty array (its shape is {}) has no value", function,
           to_string(array.shape()));
  }
  Array result = reserve(sums ? sum_type(array.type) : array.type, {});
  const std::string_view element = traits(array.type.scalar).cpp_name;
  Launch launch =
      builtin(sums ? fmt::format("sum<{}, {}>", element, traits(result.type.scalar).cpp_name)
                   : fmt::format("{}<{}>", function == "min" ? "least" : "greatest", element),
              {array, result});
  steps.emplace_back(Create{result, false});
  steps.emplace_back(std::move(launch));
  return result;
}

}  // namespace gridloomd
