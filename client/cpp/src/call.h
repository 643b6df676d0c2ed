// The one way in which built-in operations reach the service.
#pragma once

#include <gridloom/function.h>

namespace gridloom::detail {

// As the wire API's Call.
struct Call {
  const char* function;
  std::vector<std::optional<Argument::Value>> args;  // absent ones are left out
  std::optional<Operator> op;
  Axes axis = std::nullopt;
  std::string dtype;
  Shape shape;
  Placement placement;
  bool keepdims = false, exclusive = false, descending = false, in_place = false;
  // An array whose connection it goes to, for a call whose arguments may all be numbers.
  const Array* beside = nullptr;
};

Array result_of(const Call& call);
void run_in_place(const Call& call);

}  // namespace gridloom::detail
