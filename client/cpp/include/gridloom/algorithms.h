// The built-in operations. docs/algorithms.md says what each means.
//
// An `axis` of std::nullopt means all axes, or the flattened array. An empty `dtype` leaves the
// result's type to the service.
#pragma once

#include <gridloom/function.h>

namespace gridloom {

// ---- Element by element ----

struct CreationOptions {
  std::string dtype = {};
  Placement placement = {};
};

// The type is int64 if the bounds and the step are integers, or else float64.
Array arange(const Number& stop, const CreationOptions& options = {});
Array arange(const Number& start, const Number& stop, const Number& step = 1,
             const CreationOptions& options = {});

// The same seed gives the same numbers, on any number of ranks. The type is float64, or int64.
Array uniform(std::uint64_t seed, const Shape& shape, const CreationOptions& options = {});
Array normal(std::uint64_t seed, const Shape& shape, const CreationOptions& options = {});
Array integers(std::uint64_t seed, const Number& least, const Number& greatest, const Shape& shape,
               const CreationOptions& options = {});

void fill(const Array& x, const Number& value);
void fill(const Array& x, const Array& values);
Array copy(const Array& x);
Array astype(const Array& x, const std::string& dtype);
// A copy that lies as `placement` says.
Array redistribute(const Array& x, const Placement& placement = {});

template <class T>
Array astype(const Array& x) {
  return astype(x, dtype_of<T>());
}

// What the function returns for each element of its arguments, which broadcast.
Array transform(const Function& function, const std::vector<Argument::Value>& arguments);

template <std::convertible_to<Argument::Value>... Arguments>
Array transform(const Function& function, const Arguments&... arguments) {
  return transform(function, std::vector<Argument::Value>{arguments...});
}

// Reduces arrays of one type element by element, from the first to the last.
Array combine(const std::vector<Array>& arrays, const Operator& op = "plus");

// ---- Reductions and scans ----

struct ReduceOptions {
  Axes axis = std::nullopt;
  std::optional<Argument::Value> initial = {};
  bool keepdims = false;
  std::string dtype = {};
};

Array reduce(const Array& x, const Operator& op = "plus", const ReduceOptions& options = {});
Array sum(const Array& x, const ReduceOptions& options = {});
Array prod(const Array& x, const ReduceOptions& options = {});
Array min(const Array& x, const ReduceOptions& options = {});
Array max(const Array& x, const ReduceOptions& options = {});

struct CountOptions {
  Axes axis = std::nullopt;
  bool keepdims = false;
};

// Without a predicate, it counts what is not 0.
Array count_if(const Array& x, const CountOptions& options = {});
Array count_if(const Array& x, const Function& predicate, const CountOptions& options = {});

struct PositionOptions {
  Axes axis = std::nullopt;
  bool keepdims = false;
  std::optional<Function> less = {};
};

// The first position of the least or the greatest element.
Array argmin(const Array& x, const PositionOptions& options = {});
Array argmax(const Array& x, const PositionOptions& options = {});

struct Element {
  Array value;
  Array position;  // the first, in the flattened array
};

Element min_element(const Array& x, const std::optional<Function>& less = {});
Element max_element(const Array& x, const std::optional<Function>& less = {});

struct ScanOptions {
  Axes axis = std::nullopt;
  bool exclusive = false;
  std::optional<Argument::Value> initial = {};
  std::string dtype = {};
};

// Each element's reduction of those up to it or, if `exclusive`, of those before it.
Array scan(const Array& x, const Operator& op = "plus", const ScanOptions& options = {});
Array cumsum(const Array& x, const ScanOptions& options = {});

// ---- Histograms ----

struct HistogramOptions {
  std::variant<std::int64_t, Array> bins = 10;  // their number, or their edges
  std::vector<double> range = {};               // {low, high}; by default, the array's own
  std::optional<Array> weights = {};
};

struct Histogram {
  Array counts, edges;
};

Histogram histogram(const Array& x, const HistogramOptions& options = {});

struct BincountOptions {
  std::optional<Array> weights = {};
  std::int64_t minlength = 0;
  std::optional<std::int64_t> length = {};  // without it, bincount waits for the greatest element
};

Array bincount(const Array& x, const BincountOptions& options = {});

// ---- Rearranging ----

struct TakeOptions {
  Axes axis = std::nullopt;
};

Array take(const Array& x, const Array& indices, const TakeOptions& options = {});
// Assigns to the elements that take() would give.
void put(const Array& x, const Array& indices, const Argument::Value& values,
         const TakeOptions& options = {});
// The positions, in the flattened array, of what is not 0. It waits for their count.
Array flatnonzero(const Array& x);
// For each value, how many elements of `sorted` come before it, or do not come after it.
Array lower_bound(const Array& sorted, const Array& values);
Array upper_bound(const Array& sorted, const Array& values);
Array broadcast_to(const Array& x, const Shape& shape);
// A copy with the elements in C order. One extent may be -1.
Array reshape(const Array& x, const Shape& shape);

inline Array transpose(const Array& x) { return x.transpose(); }
inline Array transpose(const Array& x, const std::vector<std::int64_t>& axes) {
  return x.transpose(axes);
}

struct SortOptions {
  Axes axis = -1;
  bool descending = false;
  std::optional<Array> key = {};  // whose elements are compared instead
  std::optional<Function> less = {};
};

struct ArgsortOptions {
  Axes axis = -1;
  bool descending = false;
  std::optional<Function> less = {};
};

// Both are stable.
Array sort(const Array& x, const SortOptions& options = {});
Array argsort(const Array& x, const ArgsortOptions& options = {});

Array matmul(const Array& a, const Array& b);
// Row i has values(i, k) in column columns(i, k), for k below lengths(i).
Array sparse_matvec(const Array& values, const Array& columns, const Array& lengths,
                    const Array& x);

}  // namespace gridloom
