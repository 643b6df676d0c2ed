#include <fmt/ranges.h>

#include "server/program/calls/maker.h"
#include "server/program/calls/operations.h"

namespace gridloomd {
namespace {

struct Function {
  std::string_view name;
  std::size_t least, most;  // arguments
  std::string_view options;
  Array (*make)(Maker&);
  std::string_view op;  // that it stands for
};

constexpr Function functions[] = {
    {"copy", 1, 1, "dtype placement", make_copy},
    {"fill", 2, 2, "", nullptr},
    {"iota", 2, 2, "dtype shape placement", make_iota},
    {"transform", 1, abi::max_parameters - 1, "op", make_transform},
    {"combine", 1, max_arguments, "op", make_combination},
    {"broadcast_to", 1, 1, "shape", nullptr},
    {"uniform", 1, 1, "dtype shape placement", make_random},
    {"normal", 1, 1, "dtype shape placement", make_random},
    {"integers", 3, 3, "dtype shape placement", make_random},
    {"take", 2, 1 + abi::max_axes, "axes", make_taken},
    {"put", 3, 1 + abi::max_axes, "axes", nullptr},
    {"nonzero", 1, 1, "shape", make_selection},
    {"extract", 2, 2, "shape", make_selection},
    {"lower_bound", 2, 2, "", make_search},
    {"upper_bound", 2, 2, "", make_search},
    {"contains", 2, 2, "", make_search},
    {"reshape", 1, 1, "shape", make_reshaped},
    {"reduce", 1, 2, "op axes keepdims dtype", make_reduction},
    {"sum", 1, 2, "axes keepdims dtype", make_reduction, "plus"},
    {"prod", 1, 2, "axes keepdims dtype", make_reduction, "times"},
    {"min", 1, 2, "axes keepdims", make_reduction, "min"},
    {"max", 1, 2, "axes keepdims", make_reduction, "max"},
    {"count_if", 1, 1, "op axes keepdims", make_count},
    {"argmin", 1, 1, "op axes keepdims", make_position},
    {"argmax", 1, 1, "op axes keepdims", make_position},
    {"scan", 1, 2, "op axes dtype exclusive", make_scan},
    {"histogram_edges", 2, 2, "dtype shape", make_histogram_edges},
    {"histogram", 2, 3, "", make_histogram},
    {"bincount", 1, 2, "shape", make_bincount},
    {"sort", 1, 2, "op axes descending", make_sorted},
    {"argsort", 1, 1, "op axes descending", make_sorted},
    {"matmul", 2, 2, "", make_product},
    {"sparse_matvec", 4, 4, "", make_sparse_product},
};

Function function_for(const Call& call) {
  const Function elementwise{call.function, 0, max_arguments, "in_place"};
  const Function* found =
      std::find_if(std::begin(functions), std::end(functions),
                   [&](const Function& each) { return each.name == call.function; });
  if (found == std::end(functions) && is_elementwise(call.function)) found = &elementwise;
  if (found == std::end(functions)) {
    std::vector<std::string_view> names;
    for (const Function& each : functions) names.push_back(each.name);
    for (const std::string_view name : elementwise_functions()) names.push_back(name);
    refuse(ErrorKind::invalid, "'{:.40}' is no built-in; use one of {}", call.function,
           fmt::join(names, ", "));
  }
  if (call.arguments.size() < found->least || call.arguments.size() > found->most) {
    refuse(ErrorKind::type, "{} takes {}{} argument{}, but got {}", found->name, found->least,
           found->most > found->least ? fmt::format(" to {}", found->most) : "",
           found->most == 1 ? "" : "s", call.arguments.size());
  }
  const std::pair<std::string_view, bool> given[] = {
      {"axes", call.axes.has_value()},
      {"op", call.op.has_value()},
      {"dtype", call.type.has_value()},
      {"shape", !call.shape.empty()},
      {"placement", call.placement.axes || !call.placement.weights.empty()},
      {"keepdims", call.keepdims},
      {"exclusive", call.exclusive},
      {"descending", call.descending},
      {"in_place", call.in_place}};
  for (const auto& [option, is_given] : given) {
    if (is_given && !found->options.contains(option))
      refuse(ErrorKind::invalid, "{} takes no `{}`", found->name, option);
  }
  return *found;
}

}  // namespace

void check_options(const Call& call) { function_for(call); }

std::pair<Dims, const Array*> broadcast_of(const Call& call) {
  Dims shape;
  const Array* model = nullptr;
  for (const Argument& argument : call.arguments) {
    const auto* array = std::get_if<Array>(&argument);
    if (array == nullptr) continue;
    const std::optional<Dims> both = broadcast(shape, array->shape());
    if (!both) {
      refuse(ErrorKind::shape, "{} got the shapes {} and {}, which do not match", call.function,
             to_string(shape), to_string(array->shape()));
    }
    if (model == nullptr || *both != shape) model = array;
    shape = *both;
  }
  return {checked_shape(shape, 1), model};
}

std::optional<Array> append_call(const Call& given, Workshop& workshop, Steps& steps) {
  const Function function = function_for(given);
  Call call = given;
  if (!function.op.empty()) call.op = {std::string(function.op)};
  Maker maker(call, workshop);
  if (function.make == nullptr) {
    call.function == "put" ? put(maker) : maker.assign(maker.array(0), call.arguments[1]);
    std::move(maker).append_to(steps, {});
    return std::nullopt;
  }
  Array result = function.make(maker);
  std::move(maker).append_to(steps, result.buffer());
  return result;
}

}  // namespace gridloomd
