#pragma once

#include <gridloom/kernel.h>

#include <source_location>

namespace gridloom {

// C++ for an algorithm to call: a function, or a struct with `operator()`. It is made as a Kernel
// is, and belongs to no connection either.
class Function {
 public:
  Function(std::string source, std::string name, KernelOptions options = {},
           const char* file = std::source_location::current().file_name());

  static Function from_file(const std::filesystem::path& path, std::string name,
                            KernelOptions options = {});

  const detail::Source& source() const { return *source_; }

 private:
  std::shared_ptr<const detail::Source> source_;
};

// plus, times, min, max, fmin or fmax, or a struct such as `Reduce` takes.
using Operator = std::variant<std::string, Function>;

}  // namespace gridloom
