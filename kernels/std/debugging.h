// assert and printf, for kernels.
#pragma once

#include "kernels/api/faults.h"

template <class... Values>
GRIDLOOM_INLINE int gridloom_printf(const char* format, Values... values) {
#ifndef GRIDLOOM_PROBE
  if (gridloom::is_silent()) return 0;
#endif
  return printf(format, values...);
}

namespace std {
using ::gridloom_printf;
}

#define printf gridloom_printf

#undef assert
#define assert(...) ((__VA_ARGS__) ? void(0) : ::gridloom::fail_assertion(#__VA_ARGS__, __LINE__))
