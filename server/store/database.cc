#include "server/store/database.h"

namespace gridloomd {

Database::Database(std::filesystem::path path, const char* pragmas, int format_version,
                   const std::function<std::string()>& schema)
    : path_(std::move(path)) {
  constexpr int patience_ms = 120'000;
  reporting([&] {
    database_.emplace(path_.string(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE, patience_ms);
    // Before its journal is made, which takes after it.
    if (is_empty(path_)) permissions(path_, std::filesystem::perms(0600));
    database_->exec(pragmas);
  });
  transact([&] {
    const int found = database_->execAndGet("PRAGMA user_version").getInt();
    if (found == format_version) return;
    if (found != 0) {
      refuse(ErrorKind::file, "{} has format {}, which this Gridloom does not know; upgrade it",
             path_.string(), found);
    }

    database_->exec(fmt::format("{}; PRAGMA user_version = {}", schema(), format_version));
  });
}

}  // namespace gridloomd
