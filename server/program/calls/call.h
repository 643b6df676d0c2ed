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
  bool keepdims = false, exclusive = false, descending = false, in_place = false;
  std::map<std::size_t, abi::Scalar> number_types;  // by argument, for the numbers that have one

  bool makes_array() const { return !in_place && function != "fill" && function != "put"; }
};

// Refuses an unknown function, and arguments or options that it does not take.
void check_options(const Call& call);
// The shape that the arguments' arrays broadcast to, and the first that has it, if any.
std::pair<Dims, const Array*> broadcast_of(const Call& call);

// Appends its steps, and returns the array that they make, if any. If it throws, it has appended
// nothing.
std::optional<Array> append_call(const Call& call, Workshop& workshop, Steps& steps);

}  // namespace gridloomd
