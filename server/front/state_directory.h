// The directory that one service owns while it runs.
//
//   format            the version of this layout, as a number on a line
//   lock              locked by the running service
//   connection.json   how to reach that service
//
// store/catalogue.h, jobs/ and supervisor.h have the rest.
#pragma once

#include "server/core/file.h"

namespace gridloom::v1 {
class Connection;
}

namespace gridloomd {

[[noreturn]] void refuse_taken(const std::filesystem::path& state_directory);

class StateDirectory {
 public:
  // Makes it if need be. Refuses one that is in use, or of a format that this build does not know.
  explicit StateDirectory(const std::filesystem::path& path);
  ~StateDirectory() { withdraw(); }

  void announce(const gridloom::v1::Connection& connection) const;
  void withdraw() const;

 private:
  std::filesystem::path path_;
  File lock_;
};

}  // namespace gridloomd
