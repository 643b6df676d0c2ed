// What the server's tests share.
#pragma once

#include <gtest/gtest.h>

#include "server/compile/advice.h"
#include "server/core/file.h"
#include "server/plan/planner.h"
#include "server/program/builder.h"

namespace gridloomd {

class Scratch {
 public:
  Scratch() { make_private_directory(path); }
  ~Scratch() { std::filesystem::remove_all(path); }

  const std::filesystem::path path = testing::TempDir() + "gridloom-test-" + random_hex(12);
};

// Checks and plans steps as a session does, with a real compiler and no workers.
struct Rehearsal {
  explicit Rehearsal(const Target& target,
                     std::unique_ptr<Toolchain> toolchain = make_host_toolchain("g++"))
      : compiler(std::move(toolchain), cache.path),
        advice([this](const Unit& unit) { return compiler.build(unit); }, target.device),
        planner(target, advice) {}

  Array zeros(const std::string& name, const std::string& type, const Dims& shape) {
    builder.create(name, ElementType::named(type), shape, true);
    return builder.array(name);
  }

  Array view(const std::string& of, const std::vector<Subscript>& index,
             const std::vector<Int>& axes = {}) {
    builder.view("view", of, index, axes);
    return builder.array("view");
  }

  void launch(const std::string& source, const std::vector<Argument>& arguments,
              const Over& over = {}, bool fast_math = false) {
    builder.define_kernel("f", {"f", source, fast_math});
    builder.launch("f", arguments, over, "");
  }

  Plan plan() {
    Steps steps = builder.take_steps();
    for (const Steps& earlier : builder.take_earlier())
      steps.insert(steps.end(), earlier.begin(), earlier.end());
    return planner.plan(steps);
  }

  std::vector<Pass> passes() {
    std::vector<Pass> found;
    for (const Instruction& instruction : plan()) {
      if (const auto* pass = std::get_if<Pass>(&instruction)) found.push_back(*pass);
    }
    return found;
  }

  Scratch cache;
  Compiler compiler;
  CompilerAdvice advice;
  Planner planner;
  Builder builder{[this](const KernelSource& source) { return compiler.inspect(source); },
                  planner.target()};
};

inline Target pretend_gpus(int count) {
  return {count, 1, DeviceKind::cuda, 132, 200'000, 227 << 10};
}

inline constexpr const char* heat_source = R"(
void f(Near<float, 1, 1> u, float& next) {
  next = u(0, 0) + 0.2f * (u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1) - 4 * u(0, 0));
})";

}  // namespace gridloomd
