#include "server/coordinator/fault_message.h"

#include <fmt/ranges.h>

namespace gridloomd {
namespace {

std::string cause(const abi::Fault& fault, int axes, const Kernel& kernel) {
  const auto tuple = [&](const auto* values, int count = 0) {
    return fmt::format("({})", fmt::join(values, values + (count > 0 ? count : axes), ", "));
  };
  const std::string_view name =
      kernel.source.name.empty() ? kernel.source.short_name() : kernel.source.name;
  switch (fault.kind) {
    case abi::FaultKind::offset:
      return fmt::format("{} was read at offset {} from the point {}, beyond its radius of {}",
                         kernel.describe(fault.parameter), tuple(fault.index), tuple(fault.point),
                         tuple(kernel.parameters.at(fault.parameter).radius.begin()));
    case abi::FaultKind::index:
      if (kernel.source.text.empty()) {
        return fmt::format("{} got the index {}, which is outside the shape {}", name,
                           tuple(fault.index, fault.axes), tuple(fault.extent, fault.axes));
      }
      return fmt::format("{} was used at index {} from the point {}, outside its shape of {}",
                         kernel.describe(fault.parameter), tuple(fault.index, fault.axes),
                         tuple(fault.point), tuple(fault.extent, fault.axes));
    case abi::FaultKind::footprint:
      return fmt::format("{} was read at index {} from the point {}, outside its footprint",
                         kernel.describe(fault.parameter), tuple(fault.index, fault.axes),
                         tuple(fault.point));
    case abi::FaultKind::axis:
      return fmt::format("{} was asked for axis {} at the point {}, but it has {}",
                         kernel.describe(fault.parameter), fault.index[0], tuple(fault.point),
                         fault.axes);
    case abi::FaultKind::assertion:
      if (kernel.source.text.empty()) return fault.text;
      return fmt::format("kernel '{}' failed assert({}) at {}", name, fault.text,
                         kernel.source.place(fault.line));
    case abi::FaultKind::division:
      return fmt::format(
          "kernel '{}' made an integer division by zero, or of the lowest integer by -1", name);
    default:
      return fmt::format(
          "kernel '{}' reached code that the compiler knew to be undefined, such as "
          "an integer division by zero",
          name);
  }
}

}  // namespace

Failure describe_fault(const abi::Fault& fault, const Pass& pass, const Recipe& recipe) {
  return {ErrorKind::kernel, located(pass.origin, cause(fault, pass.range.extent.size(),
                                                        recipe.kernel_of(fault.call)))};
}

}  // namespace gridloomd
