// The text that a compiler gets: users' sources, and a few lines that instantiate kernels/.
#pragma once

#include <string>
#include <vector>

#include "server/plan/form.h"

namespace gridloomd {

struct Unit {
  std::string main;
  std::vector<std::string> sources;  // which `main` includes under source_name()
  bool fast_math = false;
  // The exported pass. Its fold is the same name with "_fold". Empty for a signature.
  std::string entry;
};

std::string source_name(std::size_t index);

// Compiles to something that holds an abi::Signature.
Unit signature_unit(const KernelSource& source);

Unit pass_unit(const Recipe& recipe, DeviceKind device);

}  // namespace gridloomd
