#include "server/store/catalogue.h"

#include <SQLiteCpp/SQLiteCpp.h>
#include <SQLiteCpp/VariadicBind.h>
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

// Returns how many rows it has changed.
int execute(SQLite::Database& database, const char* sql, const auto&... values) {
  SQLite::Statement statement(database, sql);
  SQLite::bind(statement, values...);
  return statement.exec();
}

int take_name_away(SQLite::Database& database, const std::string& name) {
  execute(database, "INSERT INTO unnamed SELECT id FROM arrays WHERE name = ?", name);
  return execute(database, "DELETE FROM arrays WHERE name = ?", name);
}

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
    // A new catalogue would hide the arrays without a word.
    if (fs::exists(folder_) && !fs::is_empty(folder_)) {
      refuse(ErrorKind::file,
             "{} is missing or empty, but {} is not; restore it, or move that away", path_.string(),
             folder_.string());
    }
    fs::permissions(path_, fs::perms::owner_read | fs::perms::owner_write);
    return database.exec(fmt::format(
        "CREATE TABLE arrays (name TEXT PRIMARY KEY, id TEXT NOT NULL UNIQUE, dtype TEXT NOT NULL, "
        "shape TEXT NOT NULL, bytes INTEGER NOT NULL, checksum INTEGER NOT NULL); "
        "CREATE TABLE unnamed (id TEXT PRIMARY KEY); PRAGMA user_version = {}",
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
  return exclusively([&](SQLite::Database& database) {
    const std::string id = random_hex(32);
    execute(database, "INSERT INTO unnamed VALUES (?)", id);
    fs::create_directory(folder_ / id);
    return hold(id);
  });
}

void Catalogue::publish(const Entry& entry, const Version& version) {
  flush_folder(version.file.parent_path());
  flush_folder(folder_);
  exclusively([&](SQLite::Database& database) {
    const std::string id = version.file.parent_path().filename();
    take_name_away(database, entry.name);
    execute(database, "DELETE FROM unnamed WHERE id = ?", id);
    return execute(database, "INSERT INTO arrays VALUES (?, ?, ?, ?, ?, ?)", entry.name, id,
                   entry.type, fmt::to_string(fmt::join(entry.shape, " ")),
                   std::int64_t{entry.bytes}, static_cast<std::int64_t>(version.checksum));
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
  if (exclusively([&](SQLite::Database& database) { return take_name_away(database, name); }) == 0)
    refuse_unknown(name);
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
    std::vector<std::string> ids;
    for (SQLite::Statement query(
             database,
             "SELECT id FROM unnamed WHERE length(id) = 32 AND id NOT GLOB '*[^0-9a-f]*'");
         query.executeStep();)
      ids.push_back(query.getColumn(0));
    for (const std::string& id : ids) {
      const fs::path lock = folder_ / id / "lock";
      if (fs::exists(lock) && flock(File(lock, O_RDWR).descriptor(), LOCK_EX | LOCK_NB) != 0)
        continue;
      std::error_code error;
      fs::remove_all(folder_ / id, error);
      if (!error) execute(database, "DELETE FROM unnamed WHERE id = ?", id);
    }
    return 0;
  });
}

}  // namespace gridloomd
