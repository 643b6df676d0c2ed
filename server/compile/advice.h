// Answers the fuser's questions with a real compiler.
#pragma once

#include "server/compile/compiler.h"
#include "server/plan/fuser.h"

namespace gridloomd {

class CompilerAdvice : public Advisor {
 public:
  using Build = std::function<std::filesystem::path(const Unit&)>;

  CompilerAdvice(Build build, DeviceKind device) : build_(std::move(build)), device_(device) {}

  const KernelTraits& traits(const KernelPtr& kernel) override;
  bool fits(const Recipe& recipe) override;

 private:
  Build build_;
  DeviceKind device_;
  std::map<KernelPtr, KernelTraits> traits_;
};

}  // namespace gridloomd
