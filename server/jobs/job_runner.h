// Takes a submitted job from its wait for a turn to its end, and records what becomes of it.
#pragma once

#include "server/jobs/checkpoints.h"
#include "server/jobs/job_queue.h"

namespace gridloomd {

// Any thread may call it, without the queue's mutex.
class JobRunner {
 public:
  JobRunner(Cluster& cluster, JobTable& table, JobQueue& queue,
            const std::filesystem::path& state_directory, double checkpoint_seconds);

  // All that the job's thread does.
  void work(LiveJob& job);
  void remove_checkpoints(JobNumber job) const;

 private:
  void run(LiveJob& job);
  void await_turn(LiveJob& job);
  // `bytes_within` says what the job takes of a budget.
  void reserve(LiveJob& job, Session& session, const std::function<Int(Int)>& bytes_within);
  bool save(LiveJob& job, Session& session, Checkpoints& checkpoints, v1::Checkpoint& place,
            bool is_needed);
  void end(const LiveJob& job, v1::JobInfo& info, const std::optional<Failure>& failure);
  std::filesystem::path folder_of(JobNumber job) const;

  Cluster& cluster_;
  JobTable& table_;
  JobQueue& queue_;
  const std::filesystem::path folder_;
  const std::chrono::duration<double> checkpoint_interval_;
};

}  // namespace gridloomd
