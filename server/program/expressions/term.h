// An expression over arrays, and the kernel that evaluates it.
#pragma once

#include "server/program/calls/operations.h"
#include "server/program/workshop.h"

namespace gridloomd {

// Keeps a buffer that a term reads.
struct Pin {
  bool is_nameless = false;
};

struct Term;
using TermPtr = std::shared_ptr<Term>;

// An array, a number, or an operation on other terms. Terms may share their operands.
struct Term {
  abi::Scalar type;
  std::optional<Argument> value;
  std::shared_ptr<Pin> pin;

  std::string function;  // for profilers
  Operation operation;
  std::vector<TermPtr> operands;
  bool was_evaluated = false;

  const Array* array() const { return value ? std::get_if<Array>(&*value) : nullptr; }
};

// Each once, and after its operands.
std::vector<Term*> terms_in(const TermPtr& root);

// The launch that writes the values to `target`.
Launch assignment(const TermPtr& root, const Array& target, Workshop& workshop);
// The launch that reduces the values, which have this shape, along an axis.
Launch folding_lines(const TermPtr& root, const Dims& shape, int axis, std::string_view rule,
                     const Array& target, Workshop& workshop);
// Has a launch of the built-in `fold` take the values, in place of the array that would hold them.
Launch folding(const TermPtr& root, const Launch& fold, Workshop& workshop);

}  // namespace gridloomd
