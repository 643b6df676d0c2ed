#pragma once

#include <exception>
#include <string>

namespace gridloom::cli {

inline constexpr int usage_exit_code = 2;

int exit_code(const std::exception& error);

// An object with `kind`, `message` and, for a cancelled loop, `step`.
std::string failure_json(const std::exception& error);

}  // namespace gridloom::cli
