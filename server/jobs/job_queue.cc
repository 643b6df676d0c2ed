#include "server/jobs/job_queue.h"

#include <algorithm>

namespace gridloomd {
namespace {

constexpr int most_running = 64, crashes_of_a_suspect = 2;

}  // namespace

std::shared_ptr<LiveJob> JobQueue::find(const std::string& id) const {
  const auto found = std::ranges::find_if(jobs_, [&](const auto& job) { return job->id == id; });
  return found == jobs_.end() ? nullptr : *found;
}

Census JobQueue::census() const {
  Census census = past_;
  for (const std::shared_ptr<LiveJob>& job : jobs_) {
    ++census.live[job->info.state()];
    if (job->info.state() == "queued")
      census.longest_wait = std::max(census.longest_wait, time_of_day() - job->info.submitted());
  }
  return census;
}

void JobQueue::open() {
  is_open_ = true;
  has_room_.notify_all();
}

bool JobQueue::is_next(const LiveJob& job) const {
  if (!is_open_ || running_ >= most_running || suspended_at_) return false;
  for (const std::shared_ptr<LiveJob>& other : jobs_) {
    if (other->is_waiting && other->tried_at < endings_ &&
        !(runs_a_suspect_ && other->info.crashes() >= crashes_of_a_suspect))
      return other.get() == &job;
  }
  return false;
}

void JobQueue::await_turn(LiveJob& job, std::unique_lock<std::mutex>& lock) {
  has_room_.wait(lock, job.stop.get_token(), [&] { return is_next(job); });
  if (job.stop.stop_requested()) refuse(ErrorKind::cancelled, "cancelled");
  ++running_;
  job.is_waiting = false;
  job.tried_at = endings_;
  job.is_suspect = job.info.crashes() >= crashes_of_a_suspect;
  runs_a_suspect_ |= job.is_suspect;
  job.info.set_state("running");
  has_room_.notify_all();
}

void JobQueue::end_turn(LiveJob& job) {
  --running_;
  job.info.set_state("queued");
  clear_of_suspicion(job);
}

bool JobQueue::give_way(LiveJob& job, Int bytes) {
  if (running_ == 1 && job.tried_at == endings_) return false;
  end_turn(job);
  job.is_waiting = true;
  job.needed = bytes;
  return true;
}

void JobQueue::clear_of_suspicion(LiveJob& job) {
  if (std::exchange(job.is_suspect, false)) runs_a_suspect_ = false;
  has_room_.notify_all();
}

void JobQueue::leave(LiveJob& job, const v1::JobInfo& info) {
  if (job.info.state() == "running") end_turn(job);
  job.info = info;
  job.bytes.reset();
  ++job.news, ++endings_;
  ended_threads_.push_back(std::move(job.thread));
  if (info.ended() > 0) {
    ++past_.ended[info.state()];
    jobs_.remove(find(job.id));
  }
  has_news.notify_all();
  has_room_.notify_all();
}

std::vector<std::jthread> JobQueue::tend(Int unreserved_bytes, std::chrono::seconds patience) {
  for (const std::shared_ptr<LiveJob>& job : jobs_) {
    job->mind_the_deadline();
    if (job->is_waiting && job->tried_at == endings_ && job->needed <= unreserved_bytes) {
      job->tried_at = -1;
      has_room_.notify_all();
    }
    if (!suspended_at_) continue;
    if (job->is_transient) job->halt("the service has stopped");
    // One that comes to no place for a checkpoint will go on from its last.
    if (!job->is_saving && (job->is_waiting || Clock::now() - *suspended_at_ > patience))
      job->halt({});
  }
  return std::exchange(ended_threads_, {});
}

}  // namespace gridloomd
