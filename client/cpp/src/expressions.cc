#include <gridloom/expressions.h>

#include "call.h"

namespace gridloom::detail {

Array evaluate(const char* function, std::initializer_list<Argument::Value> operands) {
  return result_of({function, {operands.begin(), operands.end()}});
}

void update(const char* function, const Array& target, const Argument::Value& operand) {
  run_in_place({.function = function, .args = {target, operand}, .in_place = true});
}

}  // namespace gridloom::detail
