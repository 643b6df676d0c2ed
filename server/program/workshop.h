// Makes the raw material of one session's steps: buffers, kernels and the built-in operations.
#pragma once

#include <map>

#include "server/program/launch_check.h"

namespace gridloomd {

class Workshop {
 public:
  explicit Workshop(Inspector inspect) : inspect_(std::move(inspect)) {}

  // The same source gives the same kernel.
  KernelPtr kernel(const KernelSource& source);

  // A buffer that nothing has made yet.
  Array reserve(const ElementType& type, const Dims& shape);

  // Appends the steps of a built-in operation, as the wire API's Call lists them, and returns the
  // array that they make, if any. If it throws, it has appended nothing.
  std::optional<Array> call(std::string_view function, std::span<const Argument> arguments,
                            Steps& steps);

  // Appends the steps that make `target` and copy `source` into it.
  void copy(const Array& target, const Array& source, Steps& steps);

 private:
  Launch builtin(const std::string& name, const std::vector<Argument>& arguments);
  Launch assign(const Array& target, Argument value);
  Array reduce(std::string_view function, const Array& array, Steps& steps);

  Inspector inspect_;
  std::map<KernelSource, KernelPtr> kernels_;
  std::uint64_t buffers_ = 0;
};

}  // namespace gridloomd
