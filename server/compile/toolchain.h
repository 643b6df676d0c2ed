// A compiler for one kind of device.
#pragma once

#include <memory>
#include <optional>

#include "kernels/embedded.h"
#include "server/compile/unit.h"

namespace gridloomd {

struct Compiled {
  std::optional<std::string> binary;
  std::string log;
};

// Any thread may call it.
class Toolchain {
 public:
  virtual ~Toolchain() = default;

  // Its name and version, for people.
  virtual std::string version() const = 0;
  // Everything besides a unit and our headers on which the output depends.
  virtual std::string identity() const = 0;
  // `headers` holds all that the unit can include, its own sources too.
  virtual Compiled compile(const Unit& unit, std::span<const EmbeddedFile> headers) const = 0;
};

inline constexpr int default_compile_seconds = 120, most_compiler_gib = 4;

inline std::string stopped_compiler(int seconds) {
  return "the compiler was stopped after " + std::to_string(seconds) + " s\n";
}

// Makes shared objects for this machine's CPU with `program`, a g++ or one that acts like it.

std::unique_ptr<Toolchain> make_host_toolchain(const std::string& program,
                                               int most_seconds = default_compile_seconds);

// Makes CUBINs for a compute capability, such as 90. It needs no GPU. Only in builds with CUDA.
std::unique_ptr<Toolchain> make_nvrtc_toolchain(int architecture);

}  // namespace gridloomd
