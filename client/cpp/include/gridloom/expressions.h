// Operators and element-wise functions, with NumPy's meanings. docs/arrays.md has the rules.
// A number adapts to the arrays' type, as Python's do: `2.0 * x` keeps an array of float32 so.
#pragma once

#include <gridloom/kernel.h>

namespace gridloom {
namespace detail {

Array evaluate(const char* function, std::initializer_list<Argument::Value> operands);
void update(const char* function, const Array& target, const Argument::Value& operand);

template <class T>
concept Operand = std::same_as<T, Array> || Scalar<T>;
template <class... T>
concept Operands = (Operand<T> && ...) && (std::same_as<T, Array> || ...);

}  // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses)
#define GRIDLOOM_UNARY_AS(spelling, name) \
  inline Array spelling(const Array& x) { return detail::evaluate(#name, {x}); }
#define GRIDLOOM_BINARY_AS(spelling, name)  \
  template <class A, class B>               \
    requires detail::Operands<A, B>         \
  Array spelling(const A& a, const B& b) {  \
    return detail::evaluate(#name, {a, b}); \
  }
#define GRIDLOOM_UNARY(name) GRIDLOOM_UNARY_AS(name, name)
#define GRIDLOOM_BINARY(name) GRIDLOOM_BINARY_AS(name, name)
#define GRIDLOOM_OPERATOR(symbol, name)                                              \
  GRIDLOOM_BINARY_AS(operator symbol, name)                                          \
  inline Array operator symbol## = (const Array& target, const Argument::Value& x) { \
    return detail::update(#name, target, x), target;                                 \
  }

// clang-format off
GRIDLOOM_OPERATOR(+, add) GRIDLOOM_OPERATOR(-, subtract) GRIDLOOM_OPERATOR(*, multiply)
GRIDLOOM_OPERATOR(/, divide) GRIDLOOM_OPERATOR(%, remainder) GRIDLOOM_OPERATOR(&, bitwise_and)
GRIDLOOM_OPERATOR(|, bitwise_or) GRIDLOOM_OPERATOR(^, bitwise_xor)
GRIDLOOM_OPERATOR(<<, bitwise_left_shift) GRIDLOOM_OPERATOR(>>, bitwise_right_shift)

GRIDLOOM_BINARY_AS(operator==, equal) GRIDLOOM_BINARY_AS(operator!=, not_equal)
GRIDLOOM_BINARY_AS(operator<, less) GRIDLOOM_BINARY_AS(operator<=, less_equal)
GRIDLOOM_BINARY_AS(operator>, greater) GRIDLOOM_BINARY_AS(operator>=, greater_equal)
GRIDLOOM_UNARY_AS(operator+, positive) GRIDLOOM_UNARY_AS(operator-, negative)
GRIDLOOM_UNARY_AS(operator~, bitwise_invert) GRIDLOOM_UNARY_AS(operator!, logical_not)

GRIDLOOM_UNARY(abs) GRIDLOOM_UNARY(acos) GRIDLOOM_UNARY(acosh) GRIDLOOM_UNARY(asin)
GRIDLOOM_UNARY(asinh) GRIDLOOM_UNARY(atan) GRIDLOOM_UNARY(atanh) GRIDLOOM_UNARY(cbrt)
GRIDLOOM_UNARY(ceil) GRIDLOOM_UNARY(conj) GRIDLOOM_UNARY(cos) GRIDLOOM_UNARY(cosh)
GRIDLOOM_UNARY(erf) GRIDLOOM_UNARY(erfc) GRIDLOOM_UNARY(exp) GRIDLOOM_UNARY(exp2)
GRIDLOOM_UNARY(expm1) GRIDLOOM_UNARY(floor) GRIDLOOM_UNARY(imag) GRIDLOOM_UNARY(isfinite)
GRIDLOOM_UNARY(isinf) GRIDLOOM_UNARY(isnan) GRIDLOOM_UNARY(log) GRIDLOOM_UNARY(log10)
GRIDLOOM_UNARY(log1p) GRIDLOOM_UNARY(log2) GRIDLOOM_UNARY(logical_not) GRIDLOOM_UNARY(real)
GRIDLOOM_UNARY(reciprocal) GRIDLOOM_UNARY(round) GRIDLOOM_UNARY(sign) GRIDLOOM_UNARY(signbit)
GRIDLOOM_UNARY(sin) GRIDLOOM_UNARY(sinh) GRIDLOOM_UNARY(sqrt) GRIDLOOM_UNARY(square)
GRIDLOOM_UNARY(tan) GRIDLOOM_UNARY(tanh) GRIDLOOM_UNARY(trunc)

GRIDLOOM_BINARY(atan2) GRIDLOOM_BINARY(copysign) GRIDLOOM_BINARY(floor_divide)
GRIDLOOM_BINARY(fmax) GRIDLOOM_BINARY(fmin) GRIDLOOM_BINARY(hypot) GRIDLOOM_BINARY(logaddexp)
GRIDLOOM_BINARY(logical_and) GRIDLOOM_BINARY(logical_or) GRIDLOOM_BINARY(logical_xor)
GRIDLOOM_BINARY(maximum) GRIDLOOM_BINARY(minimum) GRIDLOOM_BINARY(nextafter) GRIDLOOM_BINARY(pow)
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

#undef GRIDLOOM_UNARY_AS
#undef GRIDLOOM_BINARY_AS
#undef GRIDLOOM_UNARY
#undef GRIDLOOM_BINARY
#undef GRIDLOOM_OPERATOR

                                                                                inline Array
    where(const Array& condition, const Argument::Value& a, const Argument::Value& b) {
  return detail::evaluate("where", {condition, a, b});
}

}  // namespace gridloom
