#include "server/store/catalogue.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <sys/file.h>

#include <iterator>
#include <sstream>

#include "server/core/text.h"
#include "server/store/database.h"

namespace gridloomd {
namespace {

namespace fs = std::filesystem;

constexpr int format_version = 1;
constexpr std::size_t most_name_bytes = 256;

int take_name_away(Database& database, const std::string& name) {
  database.execute("INSERT INTO unnamed SELECT id FROM arrays WHERE name = ?", name);
  return database.execute("DELETE FROM arrays WHERE name = ?", name);
}

[[noreturn]] void refuse_unknown(const std::string& name) {
  refuse(ErrorKind::invalid, "no array is published as '{}'", name);
}

}  // namespace

Catalogue::Catalogue(const fs::path& state_directory)
    : folder_(fs::absolute(state_directory) / "arrays") {
  make_private_directory(state_directory);
  const fs::path path = state_directory / "catalogue.sqlite";
  database_ = std::make_unique<Database>(path, "PRAGMA synchronous = EXTRA", format_version, [&] {
    // A new catalogue would hide the arrays without a word.
    if (fs::exists(folder_) && !fs::is_empty(folder_)) {
      refuse(ErrorKind::file,
             "{} is missing or empty, but {} is not; restore it, or move that away", path.string(),
             folder_.string());
    }
    return "CREATE TABLE arrays (name TEXT PRIMARY KEY, id TEXT NOT NULL UNIQUE, dtype TEXT NOT "
           "NULL, shape TEXT NOT NULL, bytes INTEGER NOT NULL, checksum INTEGER NOT NULL); "
           "CREATE TABLE unnamed (id TEXT PRIMARY KEY)";
  });
  make_private_directory(folder_);
}

Catalogue::~Catalogue() = default;

void Catalogue::check_name(const std::string& name) {
  if (name.empty() || !is_plain_text(name, most_name_bytes)) {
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
  // A folder is listed before it exists, so that no crash leaves one that a sweep would not find.
  Version version;
  while (!version.lock) {
    const std::string id = random_hex(32);
    const auto make = [&](SQLite::Statement&) {
      fs::create_directory(folder_ / id);
      version = hold(id);
    };
    database_->transact([&] { database_->execute("INSERT INTO unnamed VALUES (?)", id); });
    database_->transact([&] { database_->each(make, "SELECT 1 FROM unnamed WHERE id = ?", id); });
  }
  return version;
}

void Catalogue::publish(const Entry& entry, const Version& version) {
  flush_folder(version.file.parent_path());
  flush_folder(folder_);
  database_->transact([&] {
    const std::string id = version.file.parent_path().filename();
    take_name_away(*database_, entry.name);
    database_->execute("DELETE FROM unnamed WHERE id = ?", id);
    return database_->execute("INSERT INTO arrays VALUES (?, ?, ?, ?, ?, ?)", entry.name, id,
                              entry.type, fmt::to_string(fmt::join(entry.shape, " ")),
                              std::int64_t{entry.bytes},
                              static_cast<std::int64_t>(version.checksum));
  });
  sweep();
}

Catalogue::Version Catalogue::find(const std::string& name) {
  Version version;
  const auto take = [&](SQLite::Statement& row) {
    version = hold(row.getColumn(0));
    version.checksum = row.getColumn(1).getInt64();
    version.type = row.getColumn(2).getString();
  };
  database_->transact([&] {
    database_->each(take, "SELECT id, checksum, dtype FROM arrays WHERE name = ?", name);
  });
  if (!version.lock) refuse_unknown(name);
  return version;
}

bool Catalogue::has(const std::string& name) {
  bool found = false;
  database_->transact([&] {
    database_->each([&](auto&) { found = true; }, "SELECT 1 FROM arrays WHERE name = ?", name);
  });
  return found;
}

void Catalogue::remove(const std::string& name) {
  if (database_->transact([&] { return take_name_away(*database_, name); }) == 0)
    refuse_unknown(name);
  sweep();
}

std::vector<Catalogue::Entry> Catalogue::list() {
  std::vector<Entry> entries;
  const auto take = [&](SQLite::Statement& row) {
    std::istringstream shape(row.getColumn(2).getString());
    entries.push_back({row.getColumn(0),
                       row.getColumn(1),
                       {std::istream_iterator<Int>(shape), std::istream_iterator<Int>()},
                       row.getColumn(3).getInt64()});
  };
  database_->transact(
      [&] { database_->each(take, "SELECT name, dtype, shape, bytes FROM arrays ORDER BY name"); });
  return entries;
}

// What cannot be removed now is left for the next sweep.
void Catalogue::sweep() {
  database_->transact([&] {
    std::vector<std::string> ids;
    database_->each([&](SQLite::Statement& row) { ids.push_back(row.getColumn(0)); },
                    "SELECT id FROM unnamed WHERE length(id) = 32 AND id NOT GLOB '*[^0-9a-f]*'");
    for (const std::string& id : ids) {
      const fs::path lock = folder_ / id / "lock";
      if (fs::exists(lock) && flock(File(lock, O_RDWR).descriptor(), LOCK_EX | LOCK_NB) != 0)
        continue;
      std::error_code error;
      fs::remove_all(folder_ / id, error);
      if (!error) database_->execute("DELETE FROM unnamed WHERE id = ?", id);
    }
  });
}

}  // namespace gridloomd
