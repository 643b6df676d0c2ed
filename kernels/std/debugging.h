// assert and printf, for kernels.
#pragma once

#include "kernels/api/faults.h"

template <class... Values>
GRIDLOOM_INLINE int gridloom_printf(const char* format, Values... values) {
  return gridloom::is_silent() ? 0 : printf(format, values...);
}

namespace std {
using ::gridloom_printf;
}

#define printf gridloom_printf

#undef assert
#define assert(...) ((__VA_ARGS__) ? void(0) : ::gridloom::fail_assertion(#__VA_ARGS__, __LINE__))
