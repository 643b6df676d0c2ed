#include <malloc.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "server/front/event_loop.h"

namespace gridloomd {
namespace {

// For ranks that are all on this host. Open MPI spends most of its start probing for networks.
void keep_mpi_local() {
  setenv("OMPI_MCA_pml", "ob1", 0);
  setenv("OMPI_MCA_btl", "^tcp,openib,ofi,uct", 0);
  setenv("OMPI_MCA_osc", "sm", 0);
  setenv("OMPI_MCA_oob_tcp_if_include", "lo", 0);
}

[[noreturn]] void become_mpirun(int ranks, std::span<char*> own_arguments) {
  keep_mpi_local();
  std::vector<std::string> command{"mpirun",
                                   "--bind-to",
                                   "none",
                                   "--oversubscribe",
                                   "--allow-run-as-root",
                                   "--host",
                                   "localhost",
                                   "-np",
                                   std::to_string(ranks),
                                   std::filesystem::read_symlink("/proc/self/exe")};
  command.insert(command.end(), own_arguments.begin(), own_arguments.end());
  command.emplace_back("--ranks=1");
  std::vector<char*> arguments(command.size() + 1);
  std::transform(command.begin(), command.end(), arguments.begin(),
                 [](std::string& argument) { return argument.data(); });
  execvp(arguments[0], arguments.data());
  refuse_errno("cannot run mpirun, which starts several ranks; install Open MPI");
}

void run(const Options& options, const World& world) {
  spdlog::set_pattern(fmt::format("%Y-%m-%d %H:%M:%S.%e %l rank {}: %v", world.rank()));
  std::optional<StateDirectory> state;
  if (world.rank() == 0) state.emplace(options.state_directory);
  Daemon daemon(world, options.daemon);
  state ? coordinate(daemon, options, *state) : daemon.serve();
}

}  // namespace
}  // namespace gridloomd

int main(int argc, char** argv) {
  using namespace gridloomd;
  // Standard output belongs to kernels' printf. A reader of it that goes away must not end us.
  spdlog::set_default_logger(spdlog::stderr_logger_mt("gridloomd"));
  std::signal(SIGPIPE, SIG_IGN);
  // Uploads come a megabyte at a time, and each would otherwise get fresh pages from the system.
  mallopt(M_MMAP_THRESHOLD, 8 << 20);
  mallopt(M_TRIM_THRESHOLD, 16 << 20);
  // Unwinding would wait for the other ranks, so a failed start ends here, and they are ended.
  std::set_terminate([] {
    try {
      if (std::current_exception()) throw;
    } catch (const std::exception& error) {
      spdlog::critical("{}", error.what());
    }
    std::_Exit(EXIT_FAILURE);
  });

  Options options = parse_options(argc, argv);
  if (options.ranks > 1) become_mpirun(options.ranks, {argv + 1, argv + argc});
  if (std::getenv("PMIX_RANK") == nullptr && std::getenv("PMI_RANK") == nullptr) keep_mpi_local();
  if (options.daemon.wishes.device != DeviceKind::cpu)
    options.daemon.mpi_gpu = prepare_gpu_for_mpi();
  run(options, World());
}
