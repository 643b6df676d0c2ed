#include "server/front/supervisor.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "proto/user_dirs.h"
#include "server/core/file.h"
#include "server/core/process.h"
#include "server/front/state_directory.h"

namespace gridloomd {
namespace {

constexpr int most_failed_starts = 6;
// The file holds one of these, or nothing while the service starts.
constexpr std::string_view ready = "ready", shut_down = "down";

}  // namespace

int supervise(const std::vector<std::string>& command,
              const std::filesystem::path& state_directory) {
  make_private_directory(state_directory);
  const std::filesystem::path path = gridloom::supervisor_file_in(state_directory);
  const File file(path, O_RDWR | O_CREAT);
  struct flock whole{.l_type = F_WRLCK};
  if (fcntl(file.descriptor(), F_OFD_SETLK, &whole) != 0) refuse_taken(state_directory);

  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGINT, SIGTERM, SIGUSR1, SIGUSR2}) sigaddset(&signals, signal);
  sigprocmask(SIG_BLOCK, &signals, nullptr);

  bool is_stopping = false;
  for (int failed_starts = most_failed_starts;; ++failed_starts) {
    write_file(path, "");
    const pid_t child = spawn(command, {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO});
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
      const int signal = sigwaitinfo(&signals, nullptr);
      const bool is_ready = !read_file(path).empty();
      if (signal == SIGINT || signal == SIGTERM || signal == SIGUSR2) {
        is_stopping = true;
        // After a SIGTERM, a launcher would leave no time for checkpoints.
        kill(child, is_ready ? SIGUSR2 : SIGTERM);
      }
      if (signal == SIGUSR1 && is_ready) kill(child, SIGUSR1);
    }

    const std::string standing = read_file(path);
    if (!standing.empty()) failed_starts = 0;
    if (status == 0 || is_stopping || standing == shut_down || failed_starts == most_failed_starts)
      return status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
    spdlog::warn("the service has died, and starts again");
    sleep(failed_starts);
  }
}

void report_ready(const Options& options) {
  if (options.is_supervised)
    write_file(gridloom::supervisor_file_in(options.state_directory), ready);
}

void report_shutdown(const Options& options) {
  if (options.is_supervised)
    write_file(gridloom::supervisor_file_in(options.state_directory), shut_down);
}

}  // namespace gridloomd
