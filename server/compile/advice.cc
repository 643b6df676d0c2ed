#include "server/compile/advice.h"

#include <spdlog/spdlog.h>

#include "server/compile/probe.h"
#include "server/core/error.h"
#include "server/core/file.h"

namespace gridloomd {

// What does not compile here is launched apart, and any error is then the user's to see.

const KernelTraits& CompilerAdvice::traits(const KernelPtr& kernel) {
  const auto [found, is_new] = traits_.try_emplace(kernel);
  if (kernel->is_irregular()) {
    found->second.pure = found->second.ends = kernel->is_routine && kernel->source.text.empty();
    return found->second;
  }
  try {
    if (is_new) found->second = read_traits(*kernel, read_file(build_(probe_unit(*kernel))));

  } catch (const Error& error) {
    spdlog::warn("kernel '{}' is not fused: {}", kernel->source.name, error.what());
  }
  return found->second;
}

bool CompilerAdvice::fits(const Recipe& recipe) {
  try {
    return !std::filesystem::is_empty(build_(pass_unit(recipe, device_)));
  } catch (const Error& error) {
    spdlog::warn("kernel '{}' is not fused: {}", recipe.kernels[0]->source.name, error.what());
    return false;
  }
}

}  // namespace gridloomd
