#include "server/store/catalogue.h"

#include <SQLiteCpp/SQLiteCpp.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <sstream>

#include "server/core/error.h"

namespace gridloomd {
namespace {

namespace fs = std::filesystem;

constexpr int format_version = 1, patience_ms = 120'000;
constexpr std::size_t most_name_bytes = 256;

void flush_folder(const fs::path& folder) { File(folder, O_RDONLY | O_DIRECTORY).flush_to_disk(); }

[[noreturn]] void refuse_unknown(const std::string& name) {
  refuse(ErrorKind::invalid, "no array is published as '{}'", name);
}

}  // namespace

auto Catalogue::exclusively(auto action) {
  try {
    if (!database_) {
      database_ = std::make_unique<SQLite::Database>(
          path_.string(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE, patience_ms);
      database_->exec("PRAGMA synchronous = EXTRA");
    }
    SQLite::Transaction transaction(*database_, SQLite::TransactionBehavior::IMMEDIATE);
    auto result = action(*database_);
    transaction.commit();
    return result;
  } catch (const std::runtime_error& error) {
    refuse(ErrorKind::file, "cannot use {}: {}", path_.string(), error.what());
  }
}

Catalogue::Catalogue(const fs::path& state_directory)
    : folder_(fs::absolute(state_directory) / "arrays"),
      path_(state_directory / "catalogue.sqlite") {
  make_private_directory(state_directory);
  exclusively([&](SQLite::Database& database) {
    const int found = database.execAndGet("PRAGMA user_version").getInt();
    if (found == format_version) return 0;
    if (found != 0) {
      refuse(ErrorKind::file, "{} has format {}, which this Gridloom does not know; upgrade it",
             path_.string(), found);
    }
    // A new catalogue would disown the arrays, and then remove them.
    if (fs::exists(folder_) && !fs::is_empty(folder_)) {
      refuse(ErrorKind::file,
             "{} is missing or empty, but {} is not; restore it, or move that away", path_.string(),
             folder_.string());
    }
    fs::permissions(path_, fs::perms::owner_read | fs::perms::owner_write);
    return database.exec(fmt::format(
        "CREATE TABLE arrays (name TEXT PRIMARY KEY, id TEXT NOT NULL UNIQUE, dtype TEXT NOT NULL, "
        "shape TEXT NOT NULL, bytes INTEGER NOT NULL, checksum INTEGER NOT NULL); "
        "PRAGMA user_version = {}",
        format_version));
  });
  make_private_directory(folder_);
}

Catalogue::~Catalogue() = default;

void Catalogue::check_name(const std::string& name) {
  if (name.empty() || name.size() > most_name_bytes ||
      std::any_of(name.begin(), name.end(), [](unsigned char c) { return c < ' ' || c == 127; })) {
    refuse(ErrorKind::invalid, "a published name has 1 to {} bytes, and no control characters",
           most_name_bytes);
  }
}

// Only within a transaction, so that no sweep comes between choosing a version and locking it.
Catalogue::Version Catalogue::hold(const std::string& id) const {
  Version version{folder_ / id / "array.npy",
                  std::make_unique<File>(folder_ / id / "lock", O_RDWR | O_CREAT)};
  if (flock(version.lock->descriptor(), LOCK_SH) != 0)
    refuse_errno("cannot lock " + version.file.string());
  return version;
}

Catalogue::Version Catalogue::draft() {
  sweep();
  return exclusively([&](SQLite::Database&) {
    const std::string id = random_hex(32);
    fs::create_directory(folder_ / id);
    return hold(id);
  });
}

void Catalogue::publish(const Entry& entry, const Version& version) {
  flush_folder(version.file.parent_path());
  flush_folder(folder_);
  exclusively([&](SQLite::Database& database) {
    SQLite::Statement insert(database, "INSERT OR REPLACE INTO arrays VALUES (?, ?, ?, ?, ?, ?)");
    insert.bind(1, entry.name);
    insert.bind(2, version.file.parent_path().filename().string());
    insert.bind(3, entry.type);
    insert.bind(4, fmt::to_string(fmt::join(entry.shape, " ")));
    insert.bind(5, std::int64_t{entry.bytes});
    insert.bind(6, static_cast<std::int64_t>(version.checksum));
    return insert.exec();
  });
  sweep();
}

Catalogue::Version Catalogue::find(const std::string& name) {
  return exclusively([&](SQLite::Database& database) {
    SQLite::Statement query(database, "SELECT id, checksum, dtype FROM arrays WHERE name = ?");
    query.bind(1, name);
    if (!query.executeStep()) refuse_unknown(name);
    Version version = hold(query.getColumn(0));
    version.checksum = query.getColumn(1).getInt64();
    version.type = query.getColumn(2).getString();
    return version;
  });
}

void Catalogue::remove(const std::string& name) {
  const int removed = exclusively([&](SQLite::Database& database) {
    SQLite::Statement erase(database, "DELETE FROM arrays WHERE name = ?");
    erase.bind(1, name);
    return erase.exec();
  });
  if (removed == 0) refuse_unknown(name);
  sweep();
}

std::vector<Catalogue::Entry> Catalogue::list() {
  return exclusively([](SQLite::Database& database) {
    std::vector<Entry> entries;
    SQLite::Statement query(database, "SELECT name, dtype, shape, bytes FROM arrays ORDER BY name");
    while (query.executeStep()) {
      std::istringstream shape(query.getColumn(2).getString());
      entries.push_back({query.getColumn(0),
                         query.getColumn(1),
                         {std::istream_iterator<Int>(shape), std::istream_iterator<Int>()},
                         query.getColumn(3).getInt64()});
    }
    return entries;
  });
}

// What cannot be removed now is left for the next sweep.
void Catalogue::sweep() {
  exclusively([&](SQLite::Database& database) {
    SQLite::Statement query(database, "SELECT 1 FROM arrays WHERE id = ?");
    for (const fs::directory_entry& version : fs::directory_iterator(folder_)) {
      query.reset();
      query.bind(1, version.path().filename().string());
      if (query.executeStep() || !version.is_directory()) continue;
      std::error_code ignored;
      if (const fs::path lock = version.path() / "lock";
          !fs::exists(lock) || flock(File(lock, O_RDWR).descriptor(), LOCK_EX | LOCK_NB) == 0)
        fs::remove_all(version.path(), ignored);
    }
    return 0;
  });
}

}  // namespace gridloomd
