// Makes the raw material of one session's steps: buffers, kernels and copies.
#pragma once

#include <map>

#include "server/program/launch_check.h"

namespace gridloomd {

inline constexpr std::size_t max_kernels = 8192;

class Workshop {
 public:
  Workshop(Inspector inspect, const Target& target)
      : inspect_(std::move(inspect)), target_(target) {}

  const Target& target() const { return target_; }

  // The same source gives the same kernel.
  KernelPtr kernel(const KernelSource& source);
  // An instance of a template in kernels/builtins.h, whose arguments may name what `user` defines.
  KernelPtr builtin(const std::string& name, const KernelSource& user = {});
  // One of ours that cannot fail, and whose parameters are known.
  KernelPtr plain(const KernelSource& source, std::vector<Parameter> parameters);
  // Whether the kernels that may still be defined should be kept for those that must be.
  bool is_half_full() const { return 2 * kernels_.size() >= max_kernels; }
  // As builtin(), for a routine in kernels/algorithms/.
  KernelPtr routine(const std::string& name, const KernelSource& user,
                    std::vector<Parameter> parameters);

  // A buffer that nothing has made yet.
  Array reserve(const ElementType& type, const Dims& shape, const Placement& placement = {});
  Array reserve(const ElementType& type, const Dims& shape, const Layout& layout);
  // One that is laid out as `model` is, if that is a whole buffer of this shape.
  Array reserve_like(const Array& model, const ElementType& type, const Dims& shape);

  Launch assign(const Array& target, Argument value);
  // Appends the steps that make `target` and copy `source` into it.
  void copy(const Array& target, const Array& source, Steps& steps);

 private:
  KernelPtr remember(const KernelSource& source, const std::function<KernelPtr()>& make);

  Inspector inspect_;
  const Target& target_;
  std::map<KernelSource, KernelPtr> kernels_;
  std::uint64_t buffers_ = 0;
};

// As a kernel spells it. A record becomes mere bytes.
std::string cpp_name(const ElementType& type);

// As in NumPy, what is assigned may have further leading axes of one element.
Array without_leading_ones(Array array, int axes);
// Refuses a shape that does not broadcast to `wanted`.
void check_fit(const Dims& given, const Dims& wanted);

}  // namespace gridloomd
