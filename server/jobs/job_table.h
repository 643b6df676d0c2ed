// The jobs of a state directory, in jobs.sqlite. Only the service that has locked it opens this.
// Any thread may call it, and a change is on disk when its call returns.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "gridloom/v1/checkpoint.pb.h"
#include "server/wire/steps.h"

namespace gridloomd {

class Database;

enum class JobNumber : Int {};

class JobTable {
 public:
  struct Row {
    JobNumber number;
    v1::JobInfo info;
    std::string digest;  // of the job
    bool is_cancelled;
  };

  explicit JobTable(const std::filesystem::path& state_directory);
  ~JobTable();

  // `is_transient` marks it as cancelled for the next service that finds it.
  JobNumber add(const v1::JobInfo& info, const std::string& digest, const v1::Job& job,
                bool is_transient);
  void update(JobNumber job, const v1::JobInfo& info);
  void update(JobNumber job, const v1::JobInfo& info, const v1::Checkpoint& checkpoint);
  void cancel(JobNumber job);
  // Also forgets the oldest jobs that have ended, past the limits.
  void end(JobNumber job, const v1::JobInfo& info);

  std::optional<Row> find(const std::string& id);
  // The oldest first.
  std::vector<Row> list();
  // Of a job that has not ended.
  std::pair<v1::Job, v1::Checkpoint> load(JobNumber job);

  void set_output(JobNumber job, Int index, const v1::Reply& reply);
  std::optional<v1::Reply> output(JobNumber job, Int index);

 private:
  void set_info(JobNumber job, const v1::JobInfo& info);
  std::vector<Row> select(const std::string& rest, const auto&... values);

  std::unique_ptr<Database> database_;
};

}  // namespace gridloomd
