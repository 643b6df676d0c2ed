// What clients and the service ask of submitted jobs. Each job has a thread until it ends.
#pragma once

#include "server/jobs/job_runner.h"

namespace gridloomd {

// Any thread may call it.
class Scheduler {
 public:
  // Queues the jobs that an earlier service has left.
  Scheduler(Cluster& cluster, const std::filesystem::path& state_directory,
            double checkpoint_seconds);
  // Suspends them.
  ~Scheduler();

  // No job starts before this, so that none is blamed for a service that cannot start.
  void open();

  // Checks the job, and records it unless `is_withdrawn` by then.
  v1::JobInfo submit(const v1::Submission& submission, const std::function<bool()>& is_withdrawn);
  void cancel(const std::string& id);
  v1::JobList list();
  Census census() const;
  // Sends the job's replies and progress, until it has ended or `is_gone`. Throws its failure.
  void watch(const v1::WatchRequest& request, const Send& send,
             const std::function<bool()>& is_gone);

  // All running jobs make one soon.
  void checkpoint();
  // Likewise, and then they stop. No more start.
  void suspend();
  // Call it several times a second, for deadlines. Returns whether any job still has a thread.
  bool tend();

 private:
  void start(const JobTable::Row& row, std::optional<Int> bytes, bool is_transient);
  JobTable::Row row_of(const std::string& id);
  // The queue's mutex is held for these.
  void launch(const std::shared_ptr<LiveJob>& job);
  void release(const std::string& id);  // if it is held

  Cluster& cluster_;
  JobTable table_;
  JobQueue queue_;
  JobRunner runner_;
  std::mutex submitting_;
};

}  // namespace gridloomd
