#include "server/worker/gpu_compiler.h"

#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <csignal>
#include <iostream>
#include <mutex>

#include "server/core/error.h"
#include "server/core/process.h"
#include "server/transport/encoding.h"

namespace gridloomd {
namespace {

using Headers = std::vector<std::pair<std::string, std::string>>;

// It compiles one unit after another, because loading NVRTC takes longer than a small compile.
class Helper {
 public:
  Helper(int architecture, int most_seconds) : most_seconds_(most_seconds) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
      refuse_errno("cannot start the GPU's compiler");
    const std::shared_ptr<void> other_end(nullptr, [&](void*) { close(ends[1]); });
    stream_.socket().assign({}, ends[0]);
    pid_ = spawn({"/proc/self/exe", std::string(gpu_compiler_argument),
                  std::to_string(architecture), std::to_string(most_seconds)},
                 {ends[1], ends[1], STDERR_FILENO});
  }
  ~Helper() {
    stream_.close();
    if (is_alive()) wait_for(pid_);
  }

  bool is_alive() {
    if (pid_ != 0 && waitpid(pid_, nullptr, WNOHANG) != 0) pid_ = 0;
    return pid_ != 0;
  }

  Compiled compile(const Unit& unit, const Headers& headers) {
    try {
      Compiled compiled;
      cereal::BinaryOutputArchive{stream_}(unit, headers);
      stream_.flush();
      cereal::BinaryInputArchive{stream_}(compiled);
      return compiled;
    } catch (const cereal::Exception&) {
      const int status = wait_for(std::exchange(pid_, 0));
      return {.log = WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM
                         ? stopped_compiler(most_seconds_)
                         : fmt::format("the compiler crashed, or needed over {} GiB",
                                       most_compiler_gib)};
    }
  }

 private:
  int most_seconds_;
  pid_t pid_ = 0;
  boost::asio::local::stream_protocol::iostream stream_;
};

class GpuCompiler : public Toolchain {
 public:
  GpuCompiler(int architecture, int most_seconds)
      : architecture_(architecture),
        most_seconds_(most_seconds),
        idle_(std::make_unique<Helper>(architecture, most_seconds)) {}

  std::string version() const override { return make_nvrtc_toolchain(architecture_)->version(); }
  std::string identity() const override { return make_nvrtc_toolchain(architecture_)->identity(); }

  Compiled compile(const Unit& unit, std::span<const EmbeddedFile> headers) const override {
    Headers copies;
    for (const EmbeddedFile& header : headers) copies.emplace_back(header.name, header.content);
    std::unique_ptr<Helper> helper = swap_idle(nullptr);
    if (!helper || !helper->is_alive())
      helper = std::make_unique<Helper>(architecture_, most_seconds_);
    Compiled compiled = helper->compile(unit, copies);
    // One that has failed may have no memory left.
    if (helper->is_alive() && compiled.binary) swap_idle(std::move(helper));
    return compiled;
  }

 private:
  std::unique_ptr<Helper> swap_idle(std::unique_ptr<Helper> helper) const {
    const std::lock_guard lock(mutex_);
    return std::exchange(idle_, std::move(helper));
  }

  int architecture_, most_seconds_;
  mutable std::mutex mutex_;
  mutable std::unique_ptr<Helper> idle_;
};

}  // namespace

std::unique_ptr<Toolchain> make_gpu_compiler(int architecture, int most_seconds) {
  return std::make_unique<GpuCompiler>(architecture, most_seconds);
}

void serve_as_gpu_compiler(int architecture, int most_seconds) {
  const rlim_t bytes = rlim_t{most_compiler_gib} << 30;
  const rlimit memory{bytes, bytes}, no_core{};
  setrlimit(RLIMIT_DATA, &memory);
  setrlimit(RLIMIT_CORE, &no_core);
  // These are meant for the service, but launchers send them to its children too.
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1, SIGUSR2}) std::signal(signal, SIG_IGN);
  std::ios::sync_with_stdio(false);
  const std::unique_ptr<Toolchain> nvrtc = make_nvrtc_toolchain(architecture);
  while (std::cin.peek() != EOF) {
    Unit unit{};
    Headers copies;
    cereal::BinaryInputArchive{std::cin}(unit, copies);
    std::vector<EmbeddedFile> headers;
    headers.reserve(copies.size());
    for (const auto& [name, content] : copies) headers.push_back({name.c_str(), content.c_str()});
    alarm(most_seconds);
    cereal::BinaryOutputArchive{std::cout}(nvrtc->compile(unit, headers));
    alarm(0);
    std::cout.flush();
  }
}

}  // namespace gridloomd
