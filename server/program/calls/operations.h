// The element-wise functions, and NumPy 2's rules for their types.
#pragma once

#include <span>
#include <string_view>

#include "server/core/element_type.h"
#include "server/program/number.h"

namespace gridloomd {

// An operand, as the rules see it.
struct Typed {
  std::optional<abi::Scalar> type;  // a plain number has none, and adapts to the others
  std::optional<Number> number;
};

// A function, for given operands.
struct Operation {
  std::string code;  // in C++, with {0} and so on for the operands, once they have these types
  std::vector<abi::Scalar> operands;
  abi::Scalar result;
  bool is_heavy = false;  // it takes longer than a trip to memory
};

bool is_elementwise(std::string_view function);
std::vector<std::string_view> elementwise_functions();
Operation operation_for(std::string_view function, std::span<const Typed> operands);
// Refuses to drop an imaginary part.
Operation conversion(abi::Scalar from, abi::Scalar to);

abi::Scalar promoted(abi::Scalar a, abi::Scalar b);
// NumPy's rule for the result of `x += y`: it may lose precision, but must stay of its kind.
bool is_same_kind(abi::Scalar from, abi::Scalar to);

}  // namespace gridloomd
