// An SQLite file with a format version. Whatever fails is an Error that names it.
#pragma once

#include <cstdint>  // SQLiteCpp 3.3 uses it without including it

#include <SQLiteCpp/SQLiteCpp.h>
#include <SQLiteCpp/VariadicBind.h>

#include <filesystem>
#include <functional>
#include <mutex>

#include "server/core/error.h"

namespace gridloomd {

// Any thread may call transact(), and the rest only within that.
class Database {
 public:
  // Refuses a format that this build does not know. `schema` gives the statements for a new file.
  Database(std::filesystem::path path, const char* pragmas, int format_version,
           const std::function<std::string()>& schema);

  // Excludes all other transactions, and is on disk when it returns.
  auto transact(auto action) {
    const std::lock_guard lock(mutex_);
    return reporting([&] {
      SQLite::Transaction transaction(*database_, SQLite::TransactionBehavior::IMMEDIATE);
      if constexpr (std::is_void_v<decltype(action())>) {
        action();
        transaction.commit();
      } else {
        auto result = action();
        transaction.commit();
        return result;
      }
    });
  }

  // Calls visit(row) for each.
  void each(const auto& visit, const std::string& sql, const auto&... values) {
    SQLite::Statement statement(*database_, sql);
    SQLite::bind(statement, values...);
    while (statement.executeStep()) visit(statement);
  }
  // Returns how many rows it has changed.
  int execute(const std::string& sql, const auto&... values) {
    each([](SQLite::Statement&) {}, sql, values...);
    return database_->getChanges();
  }

 private:
  auto reporting(auto action) {
    try {
      return action();
    } catch (const std::runtime_error& error) {
      refuse(ErrorKind::file, "cannot use {}: {}", path_.string(), error.what());
    }
  }

  std::filesystem::path path_;
  std::mutex mutex_;
  std::optional<SQLite::Database> database_;
};

}  // namespace gridloomd
