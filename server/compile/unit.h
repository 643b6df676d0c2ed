// The text that a compiler gets: users' sources, and a few lines that instantiate kernels/.
#pragma once

#include <string>
#include <vector>

#include "server/plan/form.h"

namespace gridloomd {

enum class Product {
  signature,  // something that holds an abi::Signature
  probe,      // assembly
  sweep,
  groups,
  routine,
  stream,  // empty, if the compiler could not keep its values in registers
};

struct Unit {
  Product product;
  std::string main;
  std::vector<std::string> sources;  // which `main` includes under source_name()
  bool fast_math = false;
  // The exported pass. A fold adds "_fold" to that name, and a CPU chain's stages a number.
  std::string entry;
  std::string title;  // its kernels' names, for traces
};

std::string source_name(std::size_t index);

Unit signature_unit(const KernelSource& source);
Unit probe_unit(const Kernel& kernel);

Unit pass_unit(const Recipe& recipe, DeviceKind device);

}  // namespace gridloomd
