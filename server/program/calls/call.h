// The built-in operations, as the wire API's Call lists them.
#pragma once

#include "server/program/workshop.h"

namespace gridloomd {

struct Call {
  std::string function;
  std::vector<Argument> arguments;
  std::optional<std::vector<Int>> axes;
  std::optional<KernelSource> op;  // without a text, it names a built-in operator
  std::optional<ElementType> type;
  std::vector<Int> shape;
  Placement placement;
  bool keepdims = false, exclusive = false, descending = false;
};

// Appends its steps, and returns the array that they make, if any. If it throws, it has appended
// nothing.
std::optional<Array> append_call(const Call& call, Workshop& workshop, Steps& steps);

}  // namespace gridloomd
