// The three kinds of failure. A bad request and an exhausted resource are an Error, which reaches
// the client and leaves the service running. A broken invariant ends the service.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <source_location>
#include <string>
#include <string_view>

namespace gridloomd {

// Numbered as Error.Kind in the wire API.
enum class ErrorKind {
  invalid = 1,
  type,
  shape,
  index,
  compile,
  kernel,
  file,
  out_of_memory,
  cancelled,
  lost,
};

struct Failure {
  ErrorKind kind;
  std::string message;
  std::optional<std::int64_t> step;  // where a cancelled loop stopped
};

class Error : public std::exception {
 public:
  explicit Error(Failure failure) : failure(std::move(failure)) {}
  const char* what() const noexcept override { return failure.message.c_str(); }

  Failure failure;
};

template <class... Args>
[[noreturn]] void refuse(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args) {
  throw Error({kind, fmt::format(format, std::forward<Args>(args)...)});
}

// Says what errno means, after `what`.
[[noreturn]] void refuse_errno(std::string_view what);

// Prefixes a message with where the user wrote the step, if that is known.
std::string located(std::string_view origin, std::string_view message);

// Logs the cause and the place, and ends this rank. The launcher then ends the others.
[[noreturn]] void die(std::string_view cause,
                      std::source_location where = std::source_location::current());

// Is told the cause before die() ends the rank, and must return soon. It replaces any earlier one.
void on_death(std::function<void(const std::string&)> listener);

inline void invariant(bool holds, std::string_view what,
                      std::source_location where = std::source_location::current()) {
  if (!holds) die(what, where);
}

}  // namespace gridloomd
