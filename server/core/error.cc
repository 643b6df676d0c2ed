#include "server/core/error.h"

#include <spdlog/spdlog.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

namespace gridloomd {

void refuse_errno(std::string_view what) {
  refuse(ErrorKind::file, "{}: {}", what, std::generic_category().message(errno));
}

std::string located(std::string_view origin, std::string_view message) {
  return origin.empty() ? std::string(message) : fmt::format("{}: {}", origin, message);
}

void die(std::string_view cause, const char* file, int line) {
  spdlog::critical("{} ({}:{})", cause, file, line);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace gridloomd
