// The fields of a sweep for Row, Whole, Scatter, Group and Shared, and those of a routine.
// Their terms are those of kernels/pass/irregular.h.
#pragma once

#include "server/plan/group.h"

namespace gridloomd {

// Adds the field, after any that it refers to. Returns nothing for a parameter of another kind.
std::optional<int> add_irregular_field(const Launch& launch, int parameter, const Target& target,
                                       PlannedPass& planned);

// Notes what the compiler may assume of a Row's or a Whole's memory, once its access is decided.
void describe_memory(FieldForm& form, const Binding& binding, const Array& array,
                     DeviceKind device);

}  // namespace gridloomd
