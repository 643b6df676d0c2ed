// Element types, numbers, axes and subscripts.
#pragma once

#include <complex>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

namespace gridloom {

using Shape = std::vector<std::int64_t>;

template <class T>
concept Complex = std::same_as<T, std::complex<float>> || std::same_as<T, std::complex<double>>;

template <class T>
concept Scalar = std::is_arithmetic_v<T> || Complex<T>;

// NumPy's name for T. A plain struct is "record" and its size in bytes.
template <class T>
std::string dtype_of() {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>,
                "an element is a number or a plain struct");
  const std::string bits = std::to_string(8 * sizeof(T));
  if constexpr (std::same_as<T, bool>) return "bool";
  if constexpr (std::signed_integral<T>) return "int" + bits;
  if constexpr (std::unsigned_integral<T>) return "uint" + bits;
  if constexpr (std::floating_point<T>) return "float" + bits;
  if constexpr (Complex<T>) return "complex" + bits;
  return "record" + std::to_string(sizeof(T));
}

// A number, which the service converts to the type that receives it, if it fits.
struct Number {
  template <Scalar T>
  Number(T number) {
    if constexpr (std::same_as<T, bool>) {
      value = number;
    } else if constexpr (std::signed_integral<T>) {
      value = std::int64_t{number};
    } else if constexpr (std::unsigned_integral<T>) {
      value = std::uint64_t{number};
    } else if constexpr (std::floating_point<T>) {
      value = static_cast<double>(number);
    } else {
      value = std::complex<double>(number);
    }
  }

  std::variant<bool, std::int64_t, std::uint64_t, double, std::complex<double>> value;
};

// As in Python: one axis, a list such as {0, -1} or the empty {}, or std::nullopt for None.
struct Axes {
  Axes(std::nullopt_t) {}
  Axes(std::int64_t axis) : listed(std::in_place, 1, axis) {}
  Axes(std::initializer_list<std::int64_t> axes) : listed(axes) {}
  Axes(std::vector<std::int64_t> axes) : listed(std::move(axes)) {}

  std::optional<std::vector<std::int64_t>> listed;
};

// As in Python: absent bounds mean the ends, and negative ones count from the end.
struct Slice {
  std::optional<std::int64_t> start = {}, stop = {}, step = {};
};

struct NewAxis {};
struct Ellipsis {};
inline constexpr Slice all;
inline constexpr NewAxis newaxis;
inline constexpr Ellipsis ellipsis;

using Subscript = std::variant<std::int64_t, Slice, NewAxis, Ellipsis>;

namespace detail {

// A variant takes no integer that might narrow, such as a size_t.
template <class T>
auto widened(const T& index) {
  if constexpr (std::integral<T>) {
    return static_cast<std::int64_t>(index);
  } else {
    return index;
  }
}

template <class... T, class Visitor>
bool visit_among(std::string_view dtype, Visitor& visitor) {
  return ((dtype == dtype_of<T>() && (visitor(T{}), true)) || ...);
}

// Calls `visitor` with a zero of the type that `dtype` names. False for a record.
template <class Visitor>
bool visit_dtype(std::string_view dtype, Visitor visitor) {
  return visit_among<double, float, std::int64_t, std::int32_t, std::int16_t, std::int8_t,
                     std::uint64_t, std::uint32_t, std::uint16_t, std::uint8_t, bool,
                     std::complex<double>, std::complex<float>>(dtype, visitor);
}

}  // namespace detail
}  // namespace gridloom
