#include "daemon.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <gridloom/errors.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstring>
#include <deque>
#include <fstream>

#include "process.h"
#include "proto/user_dirs.h"

namespace gridloom::detail {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr auto start_limit = 120s;
constexpr auto stop_limit = 3600s;  // the service sees to it that only checkpoints take long
constexpr auto private_stop_limit = 5s;
constexpr std::size_t log_lines_shown = 20;

class TemporaryDirectory {
 public:
  TemporaryDirectory() : path_(fs::temp_directory_path() / "gridloom-XXXXXX") {
    if (!mkdtemp(path_.data())) {
      throw FileError(fmt::format("cannot create {}: {}", path_, std::strerror(errno)));
    }
  }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  fs::path path() const { return path_; }

 private:
  std::string path_;
};

// Appends, because a service that is already running there may be writing to it.
Descriptor open_log(const fs::path& state_dir) {
  std::error_code error;
  if (fs::create_directories(state_dir, error)) fs::permissions(state_dir, fs::perms::owner_all);
  if (error) {
    throw FileError(fmt::format("cannot create {}: {}", state_dir.string(), error.message()));
  }
  const fs::path log = log_file_in(state_dir);
  return {open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR),
          "write " + log.string()};
}

std::string log_tail(const fs::path& log, std::streamoff from) {
  std::ifstream file(log);
  file.seekg(from);
  std::deque<std::string> lines;
  for (std::string line; std::getline(file, line);) {
    lines.push_back("\n  " + line);
    if (lines.size() > log_lines_shown) lines.pop_front();
  }
  return lines.empty() ? "" : fmt::format(". Its log ends:{}", fmt::join(lines, ""));
}

std::vector<std::string> command_line(const DaemonOptions& options) {
  std::vector<std::string> command = {options.program};
  command.push_back(options.launcher.empty() ? fmt::format("--ranks={}", options.ranks)
                                             : "--launcher=" + options.launcher);
  command.insert(command.end(), {"--device", options.device});
  command.insert(command.end(), {"--state-dir", fs::absolute(options.state_dir)});
  if (!options.listen.empty()) command.insert(command.end(), {"--listen", options.listen});
  return command;
}

// Runs `command` until it has written its connection file. Its output is logged if there is no
// `output`.
std::unique_ptr<Child> start(const std::vector<std::string>& command, const fs::path& state_dir,
                             int input, std::optional<int> output,
                             const std::stop_token& interrupt) {
  // A connection file that is there already is a crashed service's, or a running one's: only a
  // newer one counts. The lock makes clients take turns, so that the newer one is this child's.
  const Descriptor turn = open_log(state_dir);
  flock(turn.number(), LOCK_EX);
  const auto written = [&] {
    std::error_code absent;
    return fs::last_write_time(connection_file_in(state_dir), absent);
  };
  const auto before = written();
  const auto ready = [&] {
    const auto now = written();
    return now != before && now != fs::file_time_type::min();
  };

  const Descriptor log = open_log(state_dir);
  const off_t log_start = lseek(log.number(), 0, SEEK_END);
  auto child = std::make_unique<Child>(command, input, output.value_or(log.number()), log.number());
  const bool in_time = wait_until(
      start_limit, [&] { return ready() || child->ending() || interrupt.stop_requested(); });
  if (interrupt.stop_requested()) throw Cancelled("cancelled while the service was starting");
  if (in_time && !child->ending()) return child;
  throw ServiceLost(fmt::format(
      "the service did not start ({}){}",
      child->ending().value_or(fmt::format("not ready after {} s", start_limit.count())),
      log_tail(log_file_in(state_dir), log_start)));
}

}  // namespace

fs::path log_file_in(const fs::path& state_dir) { return state_dir / "gridloomd.log"; }

void start_background_service(const DaemonOptions& options, const std::stop_token& interrupt) {
  const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null");
  std::vector<std::string> command = command_line(options);
  command.emplace_back("--restart");
  start(command, options.state_dir, nothing.number(), {}, interrupt)->detach();
}

bool is_supervised(const fs::path& state_dir) {
  const int file = open(supervisor_file_in(state_dir).c_str(), O_RDONLY | O_CLOEXEC);
  struct flock lock{.l_type = F_RDLCK};
  return file >= 0 && fcntl(Descriptor(file, {}).number(), F_OFD_GETLK, &lock) == 0 &&
         lock.l_type != F_UNLCK;
}

void stop_service(const Service& service, const fs::path& state_dir) {
  const v1::ServiceStatus status = service.status();
  service.shutdown();
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), host.size() - 1);
  for (const auto& rank : status.ranks()) {
    // Unlike kill(pid, 0), this also sees the end of a process that nobody has reaped.
    const auto ended = [&] {
      return access(fmt::format("/proc/{}/exe", rank.pid()).c_str(), F_OK);
    };
    if (rank.host() == host.data() && !wait_until(stop_limit, ended)) {
      throw ServiceLost(fmt::format("rank {} still runs after {} s: end it with `kill {}`",
                                    rank.rank(), stop_limit.count(), rank.pid()));
    }
  }
  wait_until(stop_limit, [&] { return !is_supervised(state_dir); });
}

// Released from the last to the first.
struct PrivateService::Resources {
  std::optional<TemporaryDirectory> temporary;
  std::unique_ptr<Child> child;
  // The writing end of the child's standard input. The system closes it if this process dies.
  std::optional<Descriptor> lifeline;
};

PrivateService::PrivateService(DaemonOptions options, int output, const std::stop_token& interrupt)
    : resources_(std::make_unique<Resources>()) {
  const fs::path store = options.state_dir.empty() ? default_state_dir() : options.state_dir;
  if (options.state_dir.empty()) options.state_dir = resources_->temporary.emplace().path();
  std::array ends = {-1, -1};
  const Descriptor input(pipe2(ends.data(), O_CLOEXEC) == 0 ? ends[0] : -1, "make a pipe");
  resources_->lifeline.emplace(ends[1], "make a pipe");
  std::vector<std::string> command = command_line(options);
  command.insert(command.end(), {"--exit-with-stdin", "--store", fs::absolute(store)});
  resources_->child = start(command, options.state_dir, input.number(), output, interrupt);
  service_ = std::make_shared<Service>(connection_file_in(options.state_dir));
}

PrivateService::~PrivateService() {
  try {
    service_->shutdown();
  } catch (const Error&) {
    resources_->lifeline.reset();
  }
  resources_->child->wait(private_stop_limit);
}

}  // namespace gridloom::detail
