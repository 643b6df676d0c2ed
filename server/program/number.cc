#include "server/program/number.h"

#include <fmt/core.h>

#include <cmath>
#include <cstring>

#include "server/core/element_type.h"

namespace gridloomd {
namespace {

// Holds every 64-bit integer and every double exactly.
using Exact = long double;

template <class T>
std::optional<ScalarWords> as_floating(std::complex<Exact> value) {
  const std::complex<T> rounded(value);
  if (std::isinf(rounded.real()) != std::isinf(value.real()) ||
      std::isinf(rounded.imag()) != std::isinf(value.imag())) {
    return std::nullopt;
  }
  ScalarWords words{};
  std::memcpy(words.data(), &rounded, sizeof rounded);
  return words;
}

std::optional<ScalarWords> as_integer(Exact value, const ScalarTraits& type) {
  const int bits = type.kind == 'b' ? 1 : 8 * type.size - (type.kind == 'i' ? 1 : 0);
  const Exact limit = std::ldexp(Exact{1}, bits);
  if (value != std::trunc(value) || value >= limit || value < (type.kind == 'i' ? -limit : 0)) {
    return std::nullopt;
  }
  return ScalarWords{value < 0 ? static_cast<abi::Word>(static_cast<Int>(value))
                               : static_cast<abi::Word>(value)};
}

}  // namespace

std::optional<ScalarWords> convert(const Number& number, abi::Scalar type) {
  const auto value = std::visit([](auto x) { return std::complex<Exact>(x); }, number);
  const ScalarTraits& target = traits(type);
  if (target.kind != 'c' && std::holds_alternative<std::complex<double>>(number)) {
    return std::nullopt;
  }
  if (type == abi::Scalar::float32 || type == abi::Scalar::complex64) {
    return as_floating<float>(value);
  }
  if (target.kind == 'f' || target.kind == 'c') return as_floating<double>(value);
  return as_integer(value.real(), target);
}

std::optional<Number> as_operand(const Number& number, abi::Scalar type) {
  if (convert(number, type)) return number;
  const auto value = std::visit([](auto x) { return std::complex<double>(x); }, number);
  if (type == abi::Scalar::boolean) return value != 0.0;
  if (type == abi::Scalar::float32) return double(float(value.real()));
  if (type == abi::Scalar::complex64) return std::complex<double>(std::complex<float>(value));
  return std::nullopt;
}

std::string to_string(const Number& number) {
  return std::visit(Overloaded{[](std::complex<double> z) {
                                 return fmt::format("({}{:+}j)", z.real(), z.imag());
                               },
                               [](auto x) { return fmt::format("{}", x); }},
                    number);
}

}  // namespace gridloomd
