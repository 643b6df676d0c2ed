// The jobs that have not ended, and whose turn it is to run.
//
// While a job runs, the table counts one crash more than it has seen. A checkpoint clears them.
// Those that have seen a few crashes are suspects, and run one at a time, so that only the one that
// causes them is failed.
#pragma once

#include <list>

#include "server/jobs/live_job.h"

namespace gridloomd {

// How many jobs are in each state.
struct Census {
  std::map<std::string, Int> live{{"queued", 0}, {"running", 0}, {"held", 0}};
  std::map<std::string, Int> ended{
      {"done", 0}, {"failed", 0}, {"cancelled", 0}};  // since the start
  double longest_wait = 0;  // seconds since the oldest queued one was submitted
};

// Hold `mutex` for every call.
class JobQueue {
 public:
  mutable std::mutex mutex;
  std::condition_variable_any has_news;  // of any job

  // The oldest first.
  const std::list<std::shared_ptr<LiveJob>>& jobs() const { return jobs_; }
  std::shared_ptr<LiveJob> find(const std::string& id) const;
  Census census() const;

  void add(std::shared_ptr<LiveJob> job) { jobs_.push_back(std::move(job)); }
  // No job gets a turn before the first, or after the second.
  void open();
  void suspend() { suspended_at_ = Clock::now(); }
  bool is_suspended() const { return suspended_at_.has_value(); }

  // ---- For a job's own thread ----

  // Throws if the job is halted first.
  void await_turn(LiveJob& job, std::unique_lock<std::mutex>& lock);
  // Gives up its turn until there may be this much room. Returns false if no other job could make
  // it.
  bool give_way(LiveJob& job, Int bytes);
  void clear_of_suspicion(LiveJob& job);
  // Its last call. The job stays if it has not ended.
  void leave(LiveJob& job, const v1::JobInfo& info);

  // Halts jobs whose time is up, and wakes those that now have room. Returns the threads to join.
  std::vector<std::jthread> tend(Int unreserved_bytes, std::chrono::seconds patience);

 private:
  bool is_next(const LiveJob& job) const;
  void end_turn(LiveJob& job);

  std::condition_variable_any has_room_;
  std::list<std::shared_ptr<LiveJob>> jobs_;
  std::vector<std::jthread> ended_threads_;
  int running_ = 0;
  bool is_open_ = false, runs_a_suspect_ = false;
  Int endings_ = 0;
  Census past_;  // of those that have ended
  std::optional<Clock::time_point> suspended_at_;
};

}  // namespace gridloomd
