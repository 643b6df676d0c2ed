#include <fcntl.h>
#include <fmt/ranges.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "server/compile/toolchain.h"
#include "server/core/error.h"
#include "server/core/file.h"
#include "server/core/process.h"

namespace gridloomd {
namespace {

namespace fs = std::filesystem;

constexpr int timed_out = 124, cannot_run = 126, not_found = 127;  // timeout(1)'s exit codes

class Workspace {
 public:
  explicit Workspace(int most_seconds) : most_seconds_(most_seconds) {
    std::string pattern = fs::temp_directory_path() / "gridloom-compile-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) refuse_errno("cannot make " + pattern);
    path_ = pattern;
  }
  ~Workspace() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  void add(std::string_view name, std::string_view content) const {
    fs::create_directories((path_ / name).parent_path());
    write_file(path_ / name, content);
  }

  // Runs a compiler here.
  Compiled run(std::vector<std::string> command) const {
    const std::string program = command[0];
    command.insert(command.begin(),
                   {"timeout", std::to_string(most_seconds_), "sh", "-c",
                    fmt::format("ulimit -Sv {} 2>&-; exec \"$@\"", most_compiler_gib << 20), "sh"});
    const File nothing("/dev/null", O_RDONLY), log(path_ / "log", O_WRONLY | O_CREAT);
    // Slurm sends a rank's signals to all of its children too.
    const int status =
        wait_for(spawn(command, {nothing.descriptor(), log.descriptor(), log.descriptor()}, path_,
                       {SIGUSR1, SIGUSR2}));

    Compiled result{.log = read_file(path_ / "log")};
    const int code = WIFEXITED(status) ? WEXITSTATUS(status) : 1;
    if (code == cannot_run || code == not_found) {
      refuse(ErrorKind::compile,
             "cannot run the compiler '{}'. Install g++, or name one with --compiler\n{}", program,
             result.log);
    }
    if (code == timed_out) result.log.insert(0, stopped_compiler(most_seconds_));
    if (status == 0) result.binary = read_file(path_ / "output");
    return result;
  }

 private:
  int most_seconds_;
  fs::path path_;
};

class HostToolchain : public Toolchain {
 public:
  HostToolchain(const std::string& program, int most_seconds)
      : most_seconds_(most_seconds),
        command_{
            program, "-std=c++20", "-march=native",
#ifdef __x86_64__
            "-mprefer-vector-width=512",
            "-mtune-ctrl=^use_gather",  // single loads were 3 times as fast on Zen 5
#if __GLIBC_PREREQ(2, 35)
            "-DGRIDLOOM_LIBMVEC",
#endif
#endif
            "-O3",
            // A loop vectorises only if the kernel's helpers, and its loops over neighbours,
            // dissolve in it.
            "-finline-limit=20000", "--param=large-function-growth=10000",
            "--param=large-stack-frame-growth=10000", "--param=max-completely-peeled-insns=5000",
            "--param=sra-max-scalarization-size-Ospeed=8192",
            "--param=sra-max-propagations=1024",   // or Whole and Scatter stay in memory
            "-fno-tree-loop-distribute-patterns",  // a call of memcpy is slower than a short loop
            "-fno-math-errno", "-fno-trapping-math", "-fno-strict-aliasing", "-fwrapv",
            "-fsigned-char", "-fno-exceptions", "-fno-rtti", "-fvisibility=hidden", "-fPIC",
            "-pipe", "-nostdinc", "-I.", "-Werror=return-type", "-Wno-narrowing", "-fmax-errors=5",
            "-fno-diagnostics-show-line-numbers", "-o", "output"} {
    // The predefined macros tell the compiler's version and the instructions that this CPU has.
    const Compiled probe =
        Workspace(most_seconds).run(with({"-E", "-dM", "-x", "c++", "/dev/null"}));
    if (!probe.binary)
      refuse(ErrorKind::compile, "the compiler '{}' fails:\n{}", program, probe.log);
    identity_ = *probe.binary;
    for (const Product product : {Product::probe, Product::sweep}) {
      for (const bool fast_math : {false, true})
        identity_ += fmt::to_string(fmt::join(flags(product, fast_math), " "));
    }
  }

  std::string version() const override {
    constexpr std::string_view macro = "#define __VERSION__ \"";
    const std::size_t found = identity_.find(macro), start = found + macro.size();
    if (found == std::string::npos) return command_[0];
    return command_[0] + " " + identity_.substr(start, identity_.find('"', start) - start);
  }

  std::string identity() const override { return identity_; }

  Compiled compile(const Unit& unit, std::span<const EmbeddedFile> headers) const override {
    const Workspace workspace(most_seconds_);
    for (const EmbeddedFile& header : headers) workspace.add(header.name, header.content);
    workspace.add("gridloom_main.cc", unit.main);
    return workspace.run(flags(unit.product, unit.fast_math));
  }

 private:
  std::vector<std::string> with(std::initializer_list<std::string> more) const {
    std::vector<std::string> command = command_;
    command.insert(command.end(), more);
    return command;
  }

  // Never -ffast-math, which would reorder the exact steps of a sum.
  std::vector<std::string> flags(Product product, bool fast_math) const {
    if (product == Product::signature) return with({"-O0", "-c", "gridloom_main.cc"});
    // The sanitizer's calls show where a division can trap.
    if (product == Product::probe)
      return with(
          {"-S", "-fsanitize=integer-divide-by-zero,signed-integer-overflow", "gridloom_main.cc"});
    return with({fast_math ? "-ffp-contract=fast" : "-ffp-contract=off",
                 fast_math ? "-freciprocal-math" : "-fno-reciprocal-math",
                 fmt::format("-Werror=stack-usage={}",
                             product == Product::groups ? fiber_stack_bytes / 2 : 2000000),
                 "-shared", "-nostdlib", "-Wl,-z,defs", "gridloom_main.cc", "-lm", "-lc", "-lgcc"});
  }

  int most_seconds_;
  std::vector<std::string> command_;
  std::string identity_;
};

}  // namespace

std::unique_ptr<Toolchain> make_host_toolchain(const std::string& program, int most_seconds) {
  return std::make_unique<HostToolchain>(program, most_seconds);
}

}  // namespace gridloomd
