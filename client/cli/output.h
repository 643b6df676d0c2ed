#pragma once

#include <fmt/format.h>
#include <gridloom/errors.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

namespace gridloom::cli {

// Writes to standard output at once. A full disk or a closed pipe is a FileError.
template <class... Values>
void output(fmt::format_string<Values...> format, Values&&... values) {
  const std::string text = fmt::format(format, std::forward<Values>(values)...);
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw FileError(fmt::format("cannot write the output: {}", std::strerror(errno)));
  }
}

}  // namespace gridloom::cli
