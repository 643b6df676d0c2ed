#include "process.h"

#include <fmt/format.h>
#include <gridloom/errors.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <thread>

namespace gridloom::detail {

using namespace std::chrono_literals;

bool wait_until(std::chrono::seconds limit, const std::function<bool()>& done) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!done()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(5ms);
  }
  return true;
}

Descriptor::Descriptor(int number, const std::string& action) : number_(number) {
  if (number < 0) throw FileError(fmt::format("cannot {}: {}", action, std::strerror(errno)));
}

Descriptor::~Descriptor() { close(number_); }

Child::Child(const std::vector<std::string>& command, int input, int output, int errors) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);

  // In this order, `output` may be this process's standard error.
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);

  // Signals that this process blocks or ignores would stay so in the child.
  sigset_t none, every;
  sigemptyset(&none);
  sigfillset(&every);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &every);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  const int error = posix_spawnp(&pid_, words[0], &actions, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw ServiceLost(fmt::format("cannot run {}: {}. Put the folder that holds it on PATH",
                                  command[0], std::strerror(error)));
  }
}

Child::~Child() {
  for (const int signal : {SIGTERM, SIGKILL}) {
    if (ending()) return;
    kill(-pid_, signal);
    wait(3s);
  }
}

const std::optional<std::string>& Child::ending() {
  int status = 0;
  if (!ending_ && waitpid(pid_, &status, WNOHANG) != 0) {
    ending_ = WIFSIGNALED(status) ? strsignal(WTERMSIG(status))
                                  : fmt::format("exit status {}", WEXITSTATUS(status));
  }
  return ending_;
}

bool Child::wait(std::chrono::seconds limit) {
  return wait_until(limit, [&] { return ending().has_value(); });
}

}  // namespace gridloom::detail
