// What a kernel can do, as far as its compiler can tell. Fusion rests on this.
#pragma once

#include <vector>

#include "server/core/vocabulary.h"

namespace gridloomd {

struct ParameterTraits {
  Dims below, above;        // how far a Near really reads
  bool diagonal = true;     // whether one read may be off-centre on both of the first two axes
  bool reads_start = true;  // whether anything depends on the value that a `T&` starts with
};

struct KernelTraits {
  bool pure = false;      // it cannot fault or print
  bool ends = false;      // nor loop without end
  bool harmless = false;  // nor index memory, so that it is safe on any values
  int cost = 1;           // roughly, in instructions
  std::vector<ParameterTraits> parameters;
};

}  // namespace gridloomd
