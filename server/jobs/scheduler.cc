#include "server/jobs/scheduler.h"

#include <spdlog/spdlog.h>
#include <xxhash.h>

#include <algorithm>

#include "server/core/file.h"
#include "server/core/log.h"
#include "server/core/text.h"
#include "server/jobs/rehearsal.h"

namespace gridloomd {
namespace {

constexpr std::size_t most_jobs = 1000, most_id_bytes = 128, most_name_bytes = 256;
constexpr std::chrono::milliseconds progress_interval(100);

std::string digest_of(const v1::Job& job) {
  const std::string bytes = job.SerializeAsString();
  return fmt::format("{:016x}", XXH3_64bits(bytes.data(), bytes.size()));
}

}  // namespace

Scheduler::Scheduler(Cluster& cluster, const std::filesystem::path& state_directory,
                     double checkpoint_seconds)
    : cluster_(cluster),
      table_(state_directory),
      runner_(cluster, table_, queue_, state_directory, checkpoint_seconds) {
  for (const JobTable::Row& row : table_.list()) {
    if (row.info.ended() > 0) {
      runner_.remove_checkpoints(row.number);
    } else {
      const LoggedJob logged(row.info.id());
      spdlog::info("not finished by an earlier service");
      start(row, std::nullopt, false);
    }
  }
}

Scheduler::~Scheduler() {
  suspend();
  while (tend()) std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

void Scheduler::open() {
  const std::lock_guard lock(queue_.mutex);
  queue_.open();
}

v1::JobInfo Scheduler::submit(const v1::Submission& submission,
                              const std::function<bool()>& is_withdrawn) {
  const std::string& id = submission.id();
  if (id.empty() || !is_plain_text(id, most_id_bytes) ||
      !is_plain_text(submission.name(), most_name_bytes)) {
    refuse(ErrorKind::invalid,
           "a job's id has 1 to {} bytes and its name up to {}, with no control characters",
           most_id_bytes, most_name_bytes);
  }
  const LoggedJob logged(id);
  if (!(submission.deadline() >= 0 && submission.deadline() < 1e10))
    refuse(ErrorKind::invalid, "a deadline cannot be in {} seconds", submission.deadline());
  const std::string digest = digest_of(submission.job());
  const auto earlier = [&] {
    std::optional<JobTable::Row> row = table_.find(id);
    if (row && row->digest != digest)
      refuse(ErrorKind::invalid, "another job has the id '{}'; choose a new one", id);
    const std::lock_guard lock(queue_.mutex);
    if (!row && queue_.jobs().size() >= most_jobs)
      refuse(ErrorKind::invalid,
             "{} jobs are queued or running, which is the limit; try again later", most_jobs);
    if (row) release(id);
    return row;
  };
  if (const auto row = earlier()) return row->info;

  v1::JobInfo info;
  info.set_id(id);
  info.set_name(submission.name());
  info.set_state("queued");
  info.set_submitted(time_of_day());
  if (submission.deadline() > 0) info.set_deadline(info.submitted() + submission.deadline());
  info.set_workers(cluster_.target().workers);
  const Int bytes =
      check_job(cluster_, cluster_.target(), cluster_.ledger().budget(), submission.job());

  const std::lock_guard alone(submitting_);
  if (const auto row = earlier()) return row->info;
  if (is_withdrawn()) refuse(ErrorKind::cancelled, "cancelled");
  const JobNumber number = table_.add(info, digest, submission.job(), submission.transient());
  spdlog::info("submitted as '{}'", info.name());
  start({number, info}, bytes, submission.transient());
  return info;
}

void Scheduler::start(const JobTable::Row& row, std::optional<Int> bytes, bool is_transient) {
  const std::shared_ptr<LiveJob> job(
      new LiveJob{row.number, row.info.id(), row.info, bytes, is_transient});
  if (row.is_cancelled) job->halt("cancelled");
  const std::lock_guard lock(queue_.mutex);
  queue_.add(job);
  launch(job);
}

void Scheduler::launch(const std::shared_ptr<LiveJob>& job) {
  job->mind_the_deadline();
  job->tried_at = -1;
  try {
    job->thread = std::jthread([this, job] { runner_.work(*job); });
    job->info.set_state("queued");
    job->info.clear_error();
    job->is_waiting = true;
  } catch (const std::system_error& error) {
    hold(job->info, {ErrorKind::out_of_memory, error.what()});
  }
}

void Scheduler::release(const std::string& id) {
  const std::shared_ptr<LiveJob> job = queue_.find(id);
  if (job && job->info.state() == "held" && !queue_.is_suspended()) launch(job);
}

JobTable::Row Scheduler::row_of(const std::string& id) {
  const std::lock_guard alone(submitting_);
  std::optional<JobTable::Row> row = table_.find(id);
  if (!row) refuse(ErrorKind::invalid, "there is no job '{:.128}'", id);
  return std::move(*row);
}

void Scheduler::cancel(const std::string& id) {
  const JobTable::Row row = row_of(id);
  if (row.info.ended() > 0) return;
  {
    const std::lock_guard lock(queue_.mutex);
    if (const std::shared_ptr<LiveJob> job = queue_.find(id)) job->halt("cancelled");
    release(id);
  }
  table_.cancel(row.number);
}

v1::JobList Scheduler::list() {
  std::map<JobNumber, v1::JobInfo> live;
  {
    const std::lock_guard lock(queue_.mutex);
    for (const std::shared_ptr<LiveJob>& job : queue_.jobs()) live[job->number] = job->info;
  }
  v1::JobList all;
  for (const JobTable::Row& row : table_.list()) {
    const auto found = live.find(row.number);
    v1::JobInfo& info = *all.add_jobs() =
        found == live.end() || row.info.ended() > 0 ? row.info : found->second;
    if (info.has_error())
      info.mutable_error()->set_message(
          info.error().message().substr(0, info.error().message().find('\n')));
  }
  return all;
}

Census Scheduler::census() const {
  const std::lock_guard lock(queue_.mutex);
  return queue_.census();
}

void Scheduler::watch(const v1::WatchRequest& request, const Send& send,
                      const std::function<bool()>& is_gone) {
  const JobNumber number = row_of(request.job()).number;
  std::unique_lock lock(queue_.mutex);
  const std::shared_ptr<LiveJob> job = queue_.find(request.job());
  lock.unlock();
  v1::JobInfo info = job ? v1::JobInfo() : row_of(request.job()).info;
  for (Int next = request.skip(), seen = -1; !is_gone();) {
    bool has_news = true;
    if (job) {
      lock.lock();
      has_news =
          queue_.has_news.wait_for(lock, progress_interval, [&] { return job->news != seen; });
      seen = job->news;
      info = job->info;
      lock.unlock();
    }
    for (std::optional<v1::Reply> reply;
         has_news && !is_gone() && (reply = table_.output(number, next)); ++next)
      send(*reply);
    v1::Reply reply;
    if (info.state() == "done") {
      *reply.mutable_costs() = info.costs();
      return send(reply);
    }
    if (info.state() != "queued" && info.state() != "running") throw Error(from_wire(info.error()));
    if (has_news || !info.has_progress()) continue;
    *reply.mutable_progress() = info.progress();
    send(reply);
  }
}

void Scheduler::checkpoint() {
  const std::lock_guard lock(queue_.mutex);
  for (const std::shared_ptr<LiveJob>& job : queue_.jobs())
    job->is_asked_for_checkpoint |= !job->is_waiting;
}

void Scheduler::suspend() {
  {
    const std::lock_guard lock(queue_.mutex);
    if (queue_.is_suspended()) return;
    queue_.suspend();
  }
  checkpoint();
}

bool Scheduler::tend() {
  std::vector<std::jthread> ended;  // which are joined without the lock
  const std::lock_guard lock(queue_.mutex);
  ended = queue_.tend(cluster_.ledger().unreserved(), cluster_.patience());
  return std::ranges::any_of(queue_.jobs(), [](const auto& job) { return job->thread.joinable(); });
}

}  // namespace gridloomd
