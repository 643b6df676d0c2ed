#include <fmt/format.h>
#include <gridloom/algorithms.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "call.h"

namespace gridloom {
namespace {

using detail::result_of;

// The service refuses any length near the greatest, so that one need not grow.
std::int64_t one_more(std::int64_t n) { return n + (n < std::numeric_limits<std::int64_t>::max()); }

// A long double holds any 64-bit integer exactly.
long double real_value(const Number& number) {
  return std::visit(
      []<class T>(T x) -> long double {
        if constexpr (Complex<T>) {
          throw TypeError("arange takes real numbers, not complex ones");
        } else {
          return x;
        }
      },
      number.value);
}

template <class Real>
std::int64_t steps_between(Real start, Real stop, Real step) {
  const Real count = std::ceil((stop - start) / step);
  if (step != 0 && count < 0x1p63) return count > 0 ? static_cast<std::int64_t>(count) : 0;
  throw InvalidRequest(
      fmt::format("arange cannot count from {} to {} in steps of {}", start, stop, step));
}

Array reduction(const char* function, const Array& x, const ReduceOptions& options,
                const std::optional<Operator>& op = {}) {
  return result_of({.function = function,
                    .args = {x, options.initial},
                    .op = op,
                    .axis = options.axis,
                    .dtype = options.dtype,
                    .keepdims = options.keepdims});
}

Array created(const char* function, const std::vector<Number>& args, const Shape& shape,
              const CreationOptions& options) {
  return result_of({.function = function,
                    .args = {args.begin(), args.end()},
                    .dtype = options.dtype,
                    .shape = shape,
                    .placement = options.placement});
}

Array edges_for(const Array& x, const HistogramOptions& options) {
  if (const auto* edges = std::get_if<Array>(&options.bins)) return *edges;
  const std::int64_t bins = std::get<std::int64_t>(options.bins);
  if (bins < 1) throw InvalidRequest(fmt::format("a histogram needs at least 1 bin, not {}", bins));
  detail::Call call{.function = "histogram_edges",
                    .args = {options.range.begin(), options.range.end()},
                    .dtype = x.dtype() == "float32" ? "float32" : "float64",
                    .shape = {one_more(bins)},
                    .beside = &x};
  if (call.args.empty() && x.size() == 0) call.args = {0, 1};
  if (call.args.empty()) call.args = {min(x), max(x)};
  return result_of(call);
}

std::int64_t length_for(const Array& x, const BincountOptions& options) {
  if (options.length) return *options.length;
  const std::int64_t needed =
      x.size() == 0 ? 0 : one_more(astype<std::int64_t>(max(x)).item<std::int64_t>());
  return std::max(needed, options.minlength);
}

}  // namespace

Array arange(const Number& stop, const CreationOptions& options) {
  return arange(0, stop, 1, options);
}

Array arange(const Number& start, const Number& stop, const Number& step,
             const CreationOptions& options) {
  const auto is_real = [](const Number& x) { return std::holds_alternative<double>(x.value); };
  const bool real = is_real(start) || is_real(stop) || is_real(step);
  const long double from = real_value(start), to = real_value(stop), by = real_value(step);
  const char* natural = real ? "float64" : "int64";
  // With NumPy's rounding for reals, and none for integers.
  const auto count = real ? steps_between<double>(from, to, by) : steps_between(from, to, by);
  return created("iota", {start, step}, {count},
                 {options.dtype.empty() ? natural : options.dtype, options.placement});
}

Array uniform(std::uint64_t seed, const Shape& shape, const CreationOptions& options) {
  return created("uniform", {seed}, shape, options);
}
Array normal(std::uint64_t seed, const Shape& shape, const CreationOptions& options) {
  return created("normal", {seed}, shape, options);
}

Array integers(std::uint64_t seed, const Number& least, const Number& greatest, const Shape& shape,
               const CreationOptions& options) {
  return created("integers", {seed, least, greatest}, shape, options);
}

void fill(const Array& x, const Number& value) { detail::run_in_place({"fill", {x, value}}); }
void fill(const Array& x, const Array& values) { detail::run_in_place({"fill", {x, values}}); }
Array copy(const Array& x) { return result_of({"copy", {x}}); }

Array astype(const Array& x, const std::string& dtype) {
  return result_of({.function = "copy", .args = {x}, .dtype = dtype});
}

Array redistribute(const Array& x, const Placement& placement) {
  detail::Call call{.function = "copy", .args = {x}, .placement = placement};
  // A copy with no placement would lie as `x` does.
  if (!placement.split.listed && placement.weights.empty()) {
    auto& axes = call.placement.split.listed.emplace(x.ndim());
    std::ranges::iota(axes, 0);
  }
  return result_of(call);
}

Array transform(const Function& function, const std::vector<Argument::Value>& arguments) {
  return result_of({"transform", {arguments.begin(), arguments.end()}, function});
}

Array combine(const std::vector<Array>& arrays, const Operator& op) {
  return result_of({"combine", {arrays.begin(), arrays.end()}, op});
}

Array reduce(const Array& x, const Operator& op, const ReduceOptions& options) {
  return reduction("reduce", x, options, op);
}

Array sum(const Array& x, const ReduceOptions& options) { return reduction("sum", x, options); }
Array prod(const Array& x, const ReduceOptions& options) { return reduction("prod", x, options); }
Array min(const Array& x, const ReduceOptions& options) { return reduction("min", x, options); }
Array max(const Array& x, const ReduceOptions& options) { return reduction("max", x, options); }

Array count_if(const Array& x, const CountOptions& options) {
  return reduction("count_if", x, {.axis = options.axis, .keepdims = options.keepdims});
}

Array count_if(const Array& x, const Function& predicate, const CountOptions& options) {
  return reduction("count_if", x, {.axis = options.axis, .keepdims = options.keepdims}, predicate);
}

Array argmin(const Array& x, const PositionOptions& options) {
  return reduction("argmin", x, {.axis = options.axis, .keepdims = options.keepdims}, options.less);
}

Array argmax(const Array& x, const PositionOptions& options) {
  return reduction("argmax", x, {.axis = options.axis, .keepdims = options.keepdims}, options.less);
}

Element min_element(const Array& x, const std::optional<Function>& less) {
  const Array at = argmin(x, {.less = less});
  return {less ? take(x, at) : min(x), at};
}

Element max_element(const Array& x, const std::optional<Function>& less) {
  const Array at = argmax(x, {.less = less});
  return {less ? take(x, at) : max(x), at};
}

Array scan(const Array& x, const Operator& op, const ScanOptions& options) {
  return result_of({.function = "scan",
                    .args = {x, options.initial},
                    .op = op,
                    .axis = options.axis,
                    .dtype = options.dtype,
                    .exclusive = options.exclusive});
}

Array cumsum(const Array& x, const ScanOptions& options) { return scan(x, "plus", options); }

Histogram histogram(const Array& x, const HistogramOptions& options) {
  const Array edges = edges_for(x, options);
  return {result_of({"histogram", {x, edges, options.weights}}), edges};
}

Array bincount(const Array& x, const BincountOptions& options) {
  return result_of(
      {.function = "bincount", .args = {x, options.weights}, .shape = {length_for(x, options)}});
}

Array take(const Array& x, const Array& indices, const TakeOptions& options) {
  return result_of({.function = "take", .args = {x, indices}, .axis = options.axis});
}

void put(const Array& x, const Array& indices, const Argument::Value& values,
         const TakeOptions& options) {
  detail::run_in_place({.function = "put", .args = {x, values, indices}, .axis = options.axis});
}

Array flatnonzero(const Array& x) {
  const Array flags = astype<bool>(x);
  return result_of(
      {.function = "nonzero", .args = {flags}, .shape = {count_if(flags).item<std::int64_t>()}});
}

Array lower_bound(const Array& sorted, const Array& values) {
  return result_of({"lower_bound", {sorted, values}});
}
Array upper_bound(const Array& sorted, const Array& values) {
  return result_of({"upper_bound", {sorted, values}});
}

Array broadcast_to(const Array& x, const Shape& shape) {
  return result_of({.function = "broadcast_to", .args = {x}, .shape = shape});
}

Array reshape(const Array& x, const Shape& shape) {
  return result_of({.function = "reshape", .args = {x}, .shape = shape});
}

Array sort(const Array& x, const SortOptions& options) {
  return result_of({.function = "sort",
                    .args = {options.key, x},
                    .op = options.less,
                    .axis = options.axis,
                    .descending = options.descending});
}

Array argsort(const Array& x, const ArgsortOptions& options) {
  return result_of({.function = "argsort",
                    .args = {x},
                    .op = options.less,
                    .axis = options.axis,
                    .descending = options.descending});
}

Array matmul(const Array& a, const Array& b) { return result_of({"matmul", {a, b}}); }

Array sparse_matvec(const Array& values, const Array& columns, const Array& lengths,
                    const Array& x) {
  return result_of({"sparse_matvec", {values, columns, lengths, x}});
}

}  // namespace gridloom
