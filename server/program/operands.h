// Makes the operand for one parameter, as far as that does not depend on the range.
#pragma once

#include "server/program/launch_check.h"

namespace gridloomd {

Operand bind_operand(const Kernel& kernel, int parameter, const Argument& argument);

}  // namespace gridloomd
