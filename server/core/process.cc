#include "server/core/process.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "server/core/error.h"

namespace gridloomd {
namespace {

std::vector<char*> words_of(std::vector<std::string>& command) {
  std::vector<char*> words(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) words[i] = command[i].data();
  return words;
}

}  // namespace

pid_t spawn(std::vector<std::string> command, std::array<int, 3> streams,
            const std::filesystem::path& directory, std::initializer_list<int> blocked) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, directory.c_str());
  for (int i = 0; i < 3; ++i) posix_spawn_file_actions_adddup2(&actions, streams[i], i);
  posix_spawn_file_actions_addclosefrom_np(&actions, 3);
  sigset_t mask;
  sigemptyset(&mask);
  for (const int signal : blocked) sigaddset(&mask, signal);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &mask);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  pid_t child = 0;
  const int failure = posix_spawnp(&child, command[0].c_str(), &actions, &attributes,
                                   words_of(command).data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  errno = failure;
  if (failure != 0) refuse_errno("cannot run " + command[0]);
  return child;
}

int wait_for(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return status;
}

void become(std::vector<std::string> command) {
  execvp(command[0].c_str(), words_of(command).data());
  refuse_errno("cannot run " + command[0]);
}

}  // namespace gridloomd
