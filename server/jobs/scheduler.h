// The submitted jobs: which may run, and what becomes of them. Each has a thread until it ends.
//
// While a job runs, the table counts one crash more than it has seen. A checkpoint clears them.
// Those that have seen a few crashes run one at a time, so that only the one that causes them is
// failed.
#pragma once

#include <list>

#include "server/jobs/checkpoints.h"
#include "server/jobs/job_table.h"

namespace gridloomd {

// How many jobs are in each state.
struct Census {
  std::map<std::string, Int> live{{"queued", 0}, {"running", 0}, {"held", 0}};
  std::map<std::string, Int> ended{
      {"done", 0}, {"failed", 0}, {"cancelled", 0}};  // since the start
  double longest_wait = 0;  // seconds since the oldest queued one was submitted
};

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
  struct Job;

  void start(const JobTable::Row& row, std::optional<Int> bytes, bool is_transient);
  void work(Job& job);
  void run(Job& job);
  void await_turn(Job& job);
  // `bytes_within` says what the job takes of a budget.
  void reserve(Job& job, Session& session, const std::function<Int(Int)>& bytes_within);
  bool save(Job& job, Session& session, Checkpoints& checkpoints, v1::Checkpoint& place,
            bool is_needed);
  void end(const Job& job, v1::JobInfo& info, const std::optional<Failure>& failure);

  // The mutex is held for these.
  void launch(const std::shared_ptr<Job>& job);
  void release(const std::string& id);  // if it is held
  bool is_next(const Job& job) const;
  void leave_the_running(Job& job);
  std::shared_ptr<Job> find(const std::string& id) const;
  JobTable::Row row_of(const std::string& id);
  std::filesystem::path folder_of(JobNumber job) const;

  Cluster& cluster_;
  const std::filesystem::path folder_;
  const std::chrono::duration<double> checkpoint_interval_;
  JobTable table_;

  std::mutex submitting_;
  mutable std::mutex mutex_;
  std::condition_variable_any has_room_, has_news_;
  std::list<std::shared_ptr<Job>>
      jobs_;  // that the table does not know to have ended, oldest first
  std::vector<std::jthread> ended_threads_;
  int running_ = 0;
  bool is_open_ = false, runs_a_suspect_ = false;
  Int endings_ = 0;
  Census past_;  // of those that have ended
  std::optional<Clock::time_point> suspended_at_;
};

}  // namespace gridloomd
