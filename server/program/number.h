// Numbers from clients, which take the type of the parameter that receives them.
#pragma once

#include <complex>
#include <optional>
#include <string>
#include <variant>

#include "server/core/vocabulary.h"

namespace gridloomd {

using Number = std::variant<bool, std::int64_t, std::uint64_t, double, std::complex<double>>;
using ScalarWords = std::array<abi::Word, abi::scalar_words>;

// The number's bytes as this type, if it fits. Rounding fits; overflow and lost fractions do not.
std::optional<ScalarWords> convert(const Number& number, abi::Scalar type);

// Likewise for an operand of an expression: any number is a bool, and a float may overflow.
std::optional<Number> as_operand(const Number& number, abi::Scalar type);

std::string to_string(const Number& number);

}  // namespace gridloomd
