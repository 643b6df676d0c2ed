#include "server/core/error.h"

#include <spdlog/spdlog.h>

#include <cerrno>
#include <cstdlib>
#include <mutex>
#include <system_error>

namespace gridloomd {
namespace {

std::mutex death_mutex;
std::function<void(const std::string&)> death_listener;

}  // namespace

void refuse_errno(std::string_view what) {
  refuse(ErrorKind::file, "{}: {}", what, std::generic_category().message(errno));
}

std::string located(std::string_view origin, std::string_view message) {
  return origin.empty() ? std::string(message) : fmt::format("{}: {}", origin, message);
}

void on_death(std::function<void(const std::string&)> listener) {
  const std::lock_guard lock(death_mutex);
  death_listener = std::move(listener);
}

void die(std::string_view cause, std::source_location where) {
  spdlog::critical("{} ({}:{})", cause, where.file_name(), where.line());
  const std::lock_guard lock(death_mutex);
  if (death_listener) death_listener(std::string(cause));
  std::_Exit(EXIT_FAILURE);
}

}  // namespace gridloomd
