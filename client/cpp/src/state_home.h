#pragma once

#include <cstdlib>
#include <filesystem>
#include <stdexcept>

namespace gridloom {

// The user's state directory, for the daemon and the clients alike.
inline std::filesystem::path default_state_dir() {
  if (const char* state = std::getenv("XDG_STATE_HOME"); state && *state) {
    return std::filesystem::path(state) / "gridloom";
  }
  if (const char* home = std::getenv("HOME"); home && *home) {
    return std::filesystem::path(home) / ".local/state/gridloom";
  }
  throw std::runtime_error("neither XDG_STATE_HOME nor HOME is set: name a state directory");
}

}  // namespace gridloom
