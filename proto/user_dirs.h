// The user's own directories, for the daemon and the clients alike.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string>

namespace gridloom {

inline std::filesystem::path xdg_dir(const std::string& variable, const char* below_home) {
  if (const char* base = std::getenv(variable.c_str()); base && *base) {
    return std::filesystem::path(base) / "gridloom";
  }
  if (const char* home = std::getenv("HOME"); home && *home) {
    return std::filesystem::path(home) / below_home / "gridloom";
  }
  throw std::runtime_error("neither " + variable + " nor HOME is set: name the directory");
}

inline std::filesystem::path default_state_dir() {
  return xdg_dir("XDG_STATE_HOME", ".local/state");
}

inline std::filesystem::path default_cache_dir() { return xdg_dir("XDG_CACHE_HOME", ".cache"); }

// Locked for as long as something will start that service again if it dies.
inline std::filesystem::path supervisor_file_in(const std::filesystem::path& state_dir) {
  return state_dir / "supervisor";
}

}  // namespace gridloom
