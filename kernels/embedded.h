// The files that kernels are compiled with, built into the daemon.
#pragma once

#include <span>
#include <string_view>

namespace gridloomd {

struct EmbeddedFile {
  const char* name;  // such as "kernels/abi.h"
  const char* content;
};

std::span<const EmbeddedFile> embedded_files();

inline std::string_view embedded_file(std::string_view name) {
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.name == name) return file.content;
  }
  return {};
}

}  // namespace gridloomd
