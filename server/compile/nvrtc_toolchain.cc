#include <fmt/ranges.h>
#include <nvrtc.h>

#include "server/compile/toolchain.h"
#include "server/core/error.h"

namespace gridloomd {
namespace {

void check(nvrtcResult result) {
  if (result != NVRTC_SUCCESS) refuse(ErrorKind::compile, "NVRTC: {}", nvrtcGetErrorString(result));
}

std::array<int, 2> release() {
  int major = 0, minor = 0;
  check(nvrtcVersion(&major, &minor));
  return {major, minor};
}

// A few spilled registers, or a maths function's scratch space, cost little.
constexpr int most_stack_bytes = 128;

// The most of any function in the register report.
int stack_bytes(const std::string& log) {
  int most = 0;
  for (std::size_t end = 0; (end = log.find(" bytes stack frame", end + 1)) != std::string::npos;)
    most = std::max(most, std::stoi(log.substr(log.rfind(' ', end - 1))));
  return most;
}

class Program {
 public:
  Program(const std::string& main, std::span<const EmbeddedFile> headers) {
    std::vector<const char*> names, contents;
    for (const EmbeddedFile& header : headers) {
      names.push_back(header.name);
      contents.push_back(header.content);
    }
    check(nvrtcCreateProgram(&handle, main.c_str(), "gridloom_main.cc",
                             static_cast<int>(names.size()), contents.data(), names.data()));
  }
  Program(const Program&) = delete;
  ~Program() { nvrtcDestroyProgram(&handle); }

  std::string output(decltype(nvrtcGetCUBINSize) get_size, decltype(nvrtcGetCUBIN) get) const {
    std::size_t size = 0;
    check(get_size(handle, &size));
    std::string bytes(size, '\0');
    check(get(handle, bytes.data()));
    return bytes;
  }

  nvrtcProgram handle = nullptr;
};

class NvrtcToolchain : public Toolchain {
 public:
  explicit NvrtcToolchain(int architecture) : target_(fmt::format("-arch=sm_{}", architecture)) {}

  std::string version() const override {
    return fmt::format("NVRTC {}", fmt::join(release(), "."));
  }

  std::string identity() const override {
    return fmt::format("{} {} {}", version(), fmt::join(flags(false), " "),
                       fmt::join(flags(true), " "));
  }

  Compiled compile(const Unit& unit, std::span<const EmbeddedFile> headers) const override {
    const Program program(unit.main, headers);
    const std::vector<const char*> options = flags(unit.fast_math);
    const bool compiled = nvrtcCompileProgram(program.handle, static_cast<int>(options.size()),
                                              options.data()) == NVRTC_SUCCESS;
    Compiled result{.log = program.output(nvrtcGetProgramLogSize, nvrtcGetProgramLog)};
    result.log.pop_back();  // its terminating zero
    if (!compiled) return result;

    if (unit.product == Product::probe) {
      result.binary = program.output(nvrtcGetPTXSize, nvrtcGetPTX);
    } else if (unit.product == Product::stream && stack_bytes(result.log) > most_stack_bytes) {
      result.binary.emplace();
    } else {
      result.binary = program.output(nvrtcGetCUBINSize, nvrtcGetCUBIN);
    }
    return result;
  }

 private:
  std::vector<const char*> flags(bool fast_math) const {
    std::vector<const char*> all{
        "-std=c++20",
        "-default-device",
        "-no-source-include",
        "-device-int128",
        "-Xptxas=-v",
        "-diag-suppress=177,550,161,68",  // unused names, unknown pragmas, changes of sign
        "-diag-error=940",                // a missing return
        target_.c_str(),
        fast_math ? "-use_fast_math" : "-fmad=false"};
    // What NVRTC takes from its own cache comes without the register report. Two ranks, or two
    // services that share our cache, would then disagree on whether a chain fits.
    if (release() >= std::array{12, 9}) all.push_back("--no-cache");
    return all;
  }

  std::string target_;
};

}  // namespace

std::unique_ptr<Toolchain> make_nvrtc_toolchain(int architecture) {
  return std::make_unique<NvrtcToolchain>(architecture);
}

}  // namespace gridloomd
