// The client's values as parts of steps.
#pragma once

#include <gridloom/kernel.h>
#include <gridloom/v1/gridloom.pb.h>

#include "question.h"

namespace gridloom::detail {

void encode(const Slice& slice, v1::Slice& out);
void encode(const Subscript& subscript, v1::Subscript& out);
void encode(const Placement& placement, v1::Placement& out);

// Also adds to `question` what the verdict may depend on.
void encode(const Argument::Value& argument, v1::Argument& out, Question& question);

}  // namespace gridloom::detail
