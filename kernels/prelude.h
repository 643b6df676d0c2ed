// Everything that a kernel's source sees, on either device.
//
// NVRTC has no standard library and the host's takes longer to parse than a kernel takes to
// compile, so std/ holds the parts that kernels use. Standard headers of the same names exist, and
// are empty.
#pragma once

#include "kernels/api/signature.h"
#include "kernels/std/debugging.h"
#include "kernels/std/utility.h"

using gridloom::Assign, gridloom::Maximum, gridloom::Minimum, gridloom::Plus, gridloom::Times;
using gridloom::Group, gridloom::Random, gridloom::Row, gridloom::Scatter, gridloom::Shared,
    gridloom::Whole;
using gridloom::Index;
using gridloom::Max;
using gridloom::Min;
using gridloom::Near;
using gridloom::Out;
using gridloom::Reduce;
using gridloom::Sum;
using std::complex;

// Each source has a namespace of its own, which starts with this. It makes a helper such as
// sqrt(Dual) overload the standard function, as at global scope, instead of hiding it.
#define GRIDLOOM_BEGIN_SOURCE                 \
  namespace gridloom_standard {               \
  GRIDLOOM_EACH_MATH_FUNCTION(GRIDLOOM_USING) \
  }                                           \
  using namespace gridloom_standard;
