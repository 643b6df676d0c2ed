#include <malloc.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "server/core/process.h"
#include "server/front/event_loop.h"
#include "server/front/supervisor.h"
#include "server/worker/gpu_compiler.h"

namespace gridloomd {
namespace {

// For ranks that are all on this host. Open MPI spends most of its start probing for networks.
void keep_mpi_local() {
  setenv("OMPI_MCA_pml", "ob1", 0);
  setenv("OMPI_MCA_btl", "^tcp,openib,ofi,uct", 0);
  setenv("OMPI_MCA_osc", "sm", 0);
  setenv("OMPI_MCA_oob_tcp_if_include", "lo", 0);
}

// The watchdog cannot name a rank that stops before MPI has started.
constexpr unsigned start_seconds = 600;

std::vector<std::string> own_command(std::span<char*> arguments, const char* last) {
  std::vector<std::string> command{std::filesystem::read_symlink("/proc/self/exe")};
  command.insert(command.end(), arguments.begin(), arguments.end());
  command.emplace_back(last);
  return command;
}

[[noreturn]] void become_mpirun(int ranks, std::span<char*> arguments) {
  keep_mpi_local();
  std::vector<std::string> command = own_command(arguments, "--launched");
  command.insert(command.begin(),
                 {"mpirun", "--bind-to", "none", "--oversubscribe", "--allow-run-as-root", "--host",
                  "localhost", "-np", std::to_string(ranks)});
  try {
    become(command);
  } catch (const Error& error) {
    refuse(ErrorKind::file, "{}. It starts several ranks; install Open MPI", error.what());
  }
}

[[noreturn]] void become_launcher(const std::string& launcher, std::span<char*> arguments) {
  std::vector<std::string> command = own_command(arguments, "--launched");
  command.insert(command.begin(), {"sh", "-c", "exec " + launcher + " \"$@\"", "--launcher"});
  become(command);
}

void run(const Options& options, const World& world) {
  format_log(options.log_format, world.rank());
  std::optional<StateDirectory> state;
  if (world.rank() == 0) state.emplace(options.state_directory);
  Daemon daemon(world, options.daemon);
  alarm(0);
  state ? coordinate(daemon, options, *state) : daemon.serve();
}

}  // namespace
}  // namespace gridloomd

int main(int argc, char** argv) {
  using namespace gridloomd;
  // Standard output belongs to kernels' printf. A reader of it that goes away must not end us.
  spdlog::set_default_logger(spdlog::stderr_logger_mt("gridloomd"));
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);  // a file that passes its limit is then an error like any other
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

  if (argc == 4 && argv[1] == gpu_compiler_argument) {
    serve_as_gpu_compiler(std::stoi(argv[2]), std::stoi(argv[3]));
    return 0;
  }
  Options options = parse_options(argc, argv);
  format_log(options.log_format);
  if (options.restarts && !options.is_supervised)
    return supervise(own_command({argv + 1, argv + argc}, "--supervised"), options.state_directory);
  if (!options.is_launched) {
    if (!options.launcher.empty()) become_launcher(options.launcher, {argv + 1, argv + argc});
    if (options.ranks > 1) become_mpirun(options.ranks, {argv + 1, argv + argc});
  }
  // Launchers pass these to every rank, and rank 0 acts on them.
  for (const int signal : {SIGUSR1, SIGUSR2}) std::signal(signal, SIG_IGN);
  alarm(start_seconds);
  if (std::getenv("PMIX_RANK") == nullptr && std::getenv("PMI_RANK") == nullptr) keep_mpi_local();
  if (options.daemon.wishes.device != DeviceKind::cpu)
    options.daemon.mpi_gpu = prepare_gpu_for_mpi();
  run(options, World());
}
