#pragma once

#include <stdexcept>
#include <string>

namespace gridloom::cli {

inline constexpr int usage_exit_code = 2;

// The command has printed its result, which has the details.
class ReportedFailure : public std::runtime_error {
  using runtime_error::runtime_error;
};

int exit_code(const std::exception& error);

// An object with `kind`, `message` and, for a cancelled loop, `step`.
std::string failure_json(const std::exception& error);

}  // namespace gridloom::cli
