#include "server/jobs/job_table.h"

#include "server/store/database.h"

namespace gridloomd {
namespace {

constexpr int format_version = 1;
constexpr Int most_ended_jobs = 10'000, most_output_bytes = Int{4} << 30;

// With one user, a write-ahead log needs no shared memory, and so works on network file systems.
constexpr const char* pragmas =
    "PRAGMA locking_mode = EXCLUSIVE; PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; "
    "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON";

constexpr const char* schema = R"(
  CREATE TABLE jobs (number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE,
                     digest TEXT NOT NULL, cancelled INTEGER NOT NULL, ended INTEGER UNIQUE,
                     output_bytes INTEGER NOT NULL DEFAULT 0, info BLOB NOT NULL);
  CREATE INDEX large_outputs ON jobs (ended, output_bytes) WHERE output_bytes > 4096;
  CREATE TABLE unfinished (number INTEGER PRIMARY KEY REFERENCES jobs, checkpoint BLOB,
                           job BLOB NOT NULL);
  CREATE TABLE outputs (number INTEGER REFERENCES jobs ON DELETE CASCADE, place INTEGER,
                        reply BLOB NOT NULL, PRIMARY KEY (number, place)))";

template <class Message>
Message parsed(const SQLite::Column& column) {
  Message message;
  if (!message.ParseFromString(column.getString())) throw std::runtime_error("a record is corrupt");
  return message;
}

}  // namespace

JobTable::JobTable(const std::filesystem::path& state_directory)
    : database_(std::make_unique<Database>(state_directory / "jobs.sqlite", pragmas, format_version,
                                           [] { return schema; })) {}

JobTable::~JobTable() = default;

JobNumber JobTable::add(const v1::JobInfo& info, const std::string& digest, const v1::Job& job,
                        bool is_transient) {
  return database_->transact([&] {
    JobNumber number{};
    database_->each(
        [&](SQLite::Statement& row) { number = JobNumber{row.getColumn(0).getInt64()}; },
        "INSERT INTO jobs (id, digest, cancelled, info) VALUES (?, ?, ?, CAST(? AS BLOB)) "
        "RETURNING number",
        info.id(), digest, int{is_transient}, info.SerializeAsString());
    database_->execute("INSERT INTO unfinished VALUES (?, NULL, CAST(? AS BLOB))", Int(number),
                       job.SerializeAsString());
    return number;
  });
}

void JobTable::set_info(JobNumber job, const v1::JobInfo& info) {
  database_->execute("UPDATE jobs SET info = CAST(? AS BLOB) WHERE number = ?",
                     info.SerializeAsString(), Int(job));
}

void JobTable::update(JobNumber job, const v1::JobInfo& info) {
  database_->transact([&] { set_info(job, info); });
}

void JobTable::update(JobNumber job, const v1::JobInfo& info, const v1::Checkpoint& checkpoint) {
  database_->transact([&] {
    set_info(job, info);
    database_->execute("UPDATE unfinished SET checkpoint = CAST(? AS BLOB) WHERE number = ?",
                       checkpoint.SerializeAsString(), Int(job));
  });
}

void JobTable::cancel(JobNumber job) {
  database_->transact(
      [&] { database_->execute("UPDATE jobs SET cancelled = 1 WHERE number = ?", Int(job)); });
}

void JobTable::end(JobNumber job, const v1::JobInfo& info) {
  database_->transact([&] {
    set_info(job, info);
    database_->execute("DELETE FROM unfinished WHERE number = ?", Int(job));
    database_->execute(
        "UPDATE jobs SET ended = (SELECT ifnull(max(ended), 0) + 1 FROM jobs), output_bytes = "
        "(SELECT total(length(reply)) FROM outputs WHERE number = ?1) WHERE number = ?1",
        Int(job));
    database_->execute("DELETE FROM jobs WHERE ended <= (SELECT max(ended) FROM jobs) - ?",
                       most_ended_jobs);
    database_->execute(
        "DELETE FROM jobs WHERE ended IN (SELECT ended FROM (SELECT ended, sum(output_bytes) OVER "
        "(ORDER BY ended DESC) AS since FROM jobs WHERE output_bytes > 4096) WHERE since > ?)",
        most_output_bytes);
  });
}

std::vector<JobTable::Row> JobTable::select(const std::string& rest, const auto&... values) {
  std::vector<Row> rows;
  const auto take = [&](SQLite::Statement& row) {
    rows.push_back({JobNumber{row.getColumn(0).getInt64()}, parsed<v1::JobInfo>(row.getColumn(1)),
                    row.getColumn(2), row.getColumn(3).getInt() != 0});
  };
  database_->transact([&] {
    database_->each(take, "SELECT number, info, digest, cancelled FROM jobs " + rest, values...);
  });
  return rows;
}

std::optional<JobTable::Row> JobTable::find(const std::string& id) {
  const std::vector<Row> rows = select("WHERE id = ?", id);
  return rows.empty() ? std::nullopt : std::optional(rows[0]);
}

std::vector<JobTable::Row> JobTable::list() { return select("ORDER BY number"); }

std::pair<v1::Job, v1::Checkpoint> JobTable::load(JobNumber job) {
  std::pair<v1::Job, v1::Checkpoint> found;
  const auto take = [&](SQLite::Statement& row) {
    found = {parsed<v1::Job>(row.getColumn(0)), parsed<v1::Checkpoint>(row.getColumn(1))};
  };
  database_->transact([&] {
    database_->each(take, "SELECT job, checkpoint FROM unfinished WHERE number = ?", Int(job));
  });
  return found;
}

void JobTable::set_output(JobNumber job, Int index, const v1::Reply& reply) {
  database_->transact([&] {
    database_->execute("REPLACE INTO outputs VALUES (?, ?, CAST(? AS BLOB))", Int(job), index,
                       reply.SerializeAsString());
  });
}

std::optional<v1::Reply> JobTable::output(JobNumber job, Int index) {
  std::optional<v1::Reply> found;
  database_->transact([&] {
    database_->each([&](SQLite::Statement& row) { found = parsed<v1::Reply>(row.getColumn(0)); },
                    "SELECT reply FROM outputs WHERE number = ? AND place = ?", Int(job), index);
  });
  return found;
}

}  // namespace gridloomd
