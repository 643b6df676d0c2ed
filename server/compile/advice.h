// Answers the fuser's questions with a real compiler.
#pragma once

#include "server/compile/compiler.h"
#include "server/plan/fuser.h"

namespace gridloomd {

class CompilerAdvice : public Advisor {
 public:
  CompilerAdvice(Compiler& compiler, DeviceKind device) : compiler_(compiler), device_(device) {}

  const KernelTraits& traits(const KernelPtr& kernel) override;
  bool fits(const Recipe& recipe) override;

 private:
  Compiler& compiler_;
  DeviceKind device_;
  std::map<KernelPtr, KernelTraits> traits_;
};

}  // namespace gridloomd
