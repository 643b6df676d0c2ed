#pragma once

#include <gridloom/array.h>
#include <gridloom/footprint.h>

#include <source_location>

namespace gridloom {
namespace detail {
class Source;
}

// A plain struct of constants: its fields in order, nested structs and arrays flattened. Also a
// Group's block shape.
struct Record {
  std::vector<Number> fields;
};

template <Scalar... Fields>
Record record(Fields... fields) {
  return {{Number(fields)...}};
}

// An array for a `Near` parameter, with the rule for reads beyond its edge.
struct Padded {
  Array array;
  std::vector<std::string> modes;
  std::optional<Number> value;
};

// The modes are numpy.pad's: constant (with `value`), edge, reflect, symmetric and wrap.
inline Padded padded(Array x, std::string mode, std::optional<Number> value = {}) {
  return {std::move(x), {std::move(mode)}, value};
}

// One mode for each axis.
inline Padded padded(Array x, std::initializer_list<std::string> modes,
                     std::optional<Number> value = {}) {
  return {std::move(x), modes, value};
}

// One argument of a launch, and the place where the caller wrote it.
struct Argument {
  using Value = std::variant<Array, Number, Record, Padded, Footprint>;

  template <std::convertible_to<Value> T>
  Argument(T value, std::source_location where = std::source_location::current())
      : value(std::move(value)), where(where) {}

  Value value;
  std::source_location where;
};

struct KernelOptions {
  // Allows contraction and faster maths functions, at the price of the same bits everywhere.
  bool fast_math = false;
};

// A C++ function for one point of an array. It belongs to no connection: each compiles it at the
// first call.
class Kernel {
 public:
  // Compile errors name lines of `file`, the caller's, if `source` stands there word for word.
  Kernel(std::string source, std::string name, KernelOptions options = {},
         const char* file = std::source_location::current().file_name());

  static Kernel from_file(const std::filesystem::path& path, std::string name,
                          KernelOptions options = {});

  // The same kernel, launched over a shape, or over slices of its arguments' shape.
  [[nodiscard]] Kernel over(Shape shape) const;
  [[nodiscard]] Kernel over(std::initializer_list<std::int64_t> shape) const {
    return over(Shape(shape));
  }
  [[nodiscard]] Kernel over(std::vector<Slice> slices) const;

  // Queues a launch. Compile and argument errors are thrown here; a fault while it runs is thrown
  // by sync() and by reading what it wrote.
  template <class... Rest>
  void operator()(const Argument& first, const Rest&... rest) const {
    launch({first, rest...});
  }
  void operator()() const { launch({}); }
  void launch(const std::vector<Argument>& arguments) const;

 private:
  std::shared_ptr<const detail::Source> source_;
  std::variant<std::monostate, Shape, std::vector<Slice>> over_;
};

}  // namespace gridloom
