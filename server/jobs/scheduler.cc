#include "server/jobs/scheduler.h"

#include <spdlog/spdlog.h>
#include <xxhash.h>

#include "server/coordinator/shortage.h"
#include "server/core/file.h"
#include "server/core/log.h"
#include "server/jobs/rehearsal.h"

namespace gridloomd {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_jobs = 1000, most_id_bytes = 128, most_name_bytes = 256;
constexpr int most_running = 64, crashes_of_a_suspect = 2, most_crashes = 5;
constexpr std::chrono::milliseconds progress_interval(100);

double time_of_day() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::string digest_of(const v1::Job& job) {
  const std::string bytes = job.SerializeAsString();
  return fmt::format("{:016x}", XXH3_64bits(bytes.data(), bytes.size()));
}

// For a cause that may pass. The job keeps its checkpoint.
void hold(v1::JobInfo& info, const Failure& cause) {
  info.set_state("held");
  info.clear_ended();
  to_wire({cause.kind, cause.message + ". The job is held until the service starts again, or it is "
                                       "submitted again with its --id"},
          *info.mutable_error());
}

}  // namespace

// The scheduler's mutex guards what may change.
struct Scheduler::Job {
  const JobNumber number;
  const std::string id;
  v1::JobInfo info;
  std::optional<Int> bytes;  // that it takes of an empty worker; unknown if it is resumed
  const bool is_transient;

  std::stop_source stop;
  std::string reason;  // for that, unless the service is stopping
  bool is_asked_for_checkpoint = false, is_saving = false;
  bool is_waiting = false, is_suspect = false;
  Int tried_at = -1;  // the count of endings when it last found no room
  Int needed = 0;     // bytes, then
  Int news = 0;       // counts its outputs, and its end
  std::jthread thread;

  void halt(std::string why) {
    if (reason.empty()) reason = std::move(why);
    stop.request_stop();
  }
  void mind_the_deadline() {
    if (info.deadline() > 0 && time_of_day() > info.deadline()) halt("its deadline has passed");
  }
};

Scheduler::Scheduler(Cluster& cluster, const fs::path& state_directory, double checkpoint_seconds)
    : cluster_(cluster),
      folder_(fs::absolute(state_directory) / "job-checkpoints"),
      checkpoint_interval_(checkpoint_seconds),
      table_(state_directory) {
  make_private_directory(folder_);
  for (const JobTable::Row& row : table_.list()) {
    std::error_code ignored;
    if (row.info.ended() > 0) {
      fs::remove_all(folder_of(row.number), ignored);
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
  const std::lock_guard lock(mutex_);
  is_open_ = true;
  has_room_.notify_all();
}

fs::path Scheduler::folder_of(JobNumber job) const { return folder_ / std::to_string(Int(job)); }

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
    const std::lock_guard lock(mutex_);
    if (!row && jobs_.size() >= most_jobs)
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
  const std::shared_ptr<Job> job(new Job{row.number, row.info.id(), row.info, bytes, is_transient});
  if (row.is_cancelled) job->halt("cancelled");
  const std::lock_guard lock(mutex_);
  launch(jobs_.emplace_back(job));
}

void Scheduler::launch(const std::shared_ptr<Job>& job) {
  job->mind_the_deadline();
  job->tried_at = -1;
  try {
    job->thread = std::jthread([this, job] { work(*job); });
    job->info.set_state("queued");
    job->info.clear_error();
    job->is_waiting = true;
  } catch (const std::system_error& error) {
    hold(job->info, {ErrorKind::out_of_memory, error.what()});
  }
}

void Scheduler::release(const std::string& id) {
  const std::shared_ptr<Job> job = find(id);
  if (job && job->info.state() == "held" && !suspended_at_) launch(job);
}

void Scheduler::work(Job& job) {
  const LoggedJob logged(job.id);
  std::optional<Failure> failure;
  try {
    run(job);
  } catch (const Error& error) {
    failure = error.failure;
  }

  std::unique_lock lock(mutex_);
  const auto is = [&](ErrorKind kind) { return failure && failure->kind == kind; };
  // A signal that stops the service may reach its compilers too.
  const bool is_suspended =
      suspended_at_ && job.reason.empty() && (is(ErrorKind::cancelled) || is(ErrorKind::compile));
  if (is(ErrorKind::cancelled) && !is_suspended && job.reason != "cancelled")
    failure->message = fmt::format("{}: {}", job.reason, failure->message);
  const bool is_held =
      job.info.checkpointed() > 0 && job.reason.empty() &&
      (is(ErrorKind::file) || is(ErrorKind::out_of_memory) || is(ErrorKind::compile));
  job.is_waiting = false;
  v1::JobInfo info = job.info;
  lock.unlock();

  try {
    info.set_state("queued");
    if (is_held && !is_suspended) hold(info, *failure);
    is_suspended || is_held ? table_.update(job.number, info) : end(job, info, failure);
  } catch (const Error& error) {
    hold(info, error.failure);
  }
  spdlog::log(
      info.state() == "failed" || info.state() == "held" ? spdlog::level::err : spdlog::level::info,
      "{}{}", info.state(), info.has_error() ? ": " + info.error().message() : "");

  lock.lock();
  if (job.info.state() == "running") leave_the_running(job);
  job.info = info;
  job.bytes.reset();
  ++job.news, ++endings_;
  ended_threads_.push_back(std::move(job.thread));
  if (info.ended() > 0) {
    ++past_.ended[info.state()];
    jobs_.remove(find(job.id));
  }
  has_news_.notify_all();
  has_room_.notify_all();
}

void Scheduler::end(const Job& job, v1::JobInfo& info, const std::optional<Failure>& failure) {
  info.set_state(!failure                                ? "done"
                 : failure->kind == ErrorKind::cancelled ? "cancelled"
                                                         : "failed");
  info.set_ended(time_of_day());
  info.clear_error();
  failure ? to_wire(*failure, *info.mutable_error()) : info.clear_progress();
  table_.end(job.number, info);
  std::error_code left_for_the_next_start;
  fs::remove_all(folder_of(job.number), left_for_the_next_start);
}

void Scheduler::run(Job& job) {
  std::unique_lock lock(mutex_);
  const v1::JobInfo found = job.info;
  lock.unlock();
  if (found.crashes() >= most_crashes && !job.stop.stop_requested()) {
    refuse(ErrorKind::kernel,
           "the service died {} times under this job, which got no further; see its log",
           most_crashes);
  }
  Target target = cluster_.target();
  target.ignores_weights = target.workers != found.workers();
  const auto progress = [&](Int step, Int count) {
    const std::lock_guard guard(mutex_);
    job.info.mutable_progress()->set_step(step);
    job.info.mutable_progress()->set_count(count);
  };
  Session session(
      cluster_,
      {cluster_.new_session(), "job " + job.id, target, cluster_.ledger(), {.progress = progress}});
  const std::stop_callback on_stop(job.stop.get_token(), [&] { session.cancel(UINT64_MAX); });

  const double since = time_of_day();
  await_turn(job);
  const std::pair<v1::Job, v1::Checkpoint> stored = table_.load(job.number);
  reserve(job, session, [&](Int budget) {
    return check_job(cluster_, target, budget, stored.first, stored.second);
  });

  const std::shared_ptr<void> report(nullptr, [&, queued = time_of_day() - since](void*) {
    const std::lock_guard guard(mutex_);
    job.info.mutable_costs()->set_queued(queued);
    to_wire(session.costs(), *job.info.mutable_costs());
  });
  Checkpoints checkpoints(folder_of(job.number), checkpoint_interval_, stored.second);
  const auto is_due = [&] {
    const std::lock_guard guard(mutex_);
    return !job.is_transient && (job.is_asked_for_checkpoint ||
                                 checkpoints.is_due(session.resident_bytes() * target.workers));
  };
  const auto output = [&](Int index, const v1::Reply& reply) {
    table_.set_output(job.number, index, reply);
    const std::lock_guard guard(mutex_);
    ++job.news;
    has_news_.notify_all();
  };
  const auto offer = [&](v1::Checkpoint& place, bool is_needed) {
    return (is_due() || (is_needed && !job.is_transient)) &&
           save(job, session, checkpoints, place, is_needed);
  };
  JobRun(session, stored.first, stored.second, folder_of(job.number),
         {output, is_due, offer, !job.bytes})
      .run();
}

bool Scheduler::is_next(const Job& job) const {
  if (!is_open_ || running_ >= most_running || suspended_at_) return false;
  for (const std::shared_ptr<Job>& other : jobs_) {
    if (other->is_waiting && other->tried_at < endings_ &&
        !(runs_a_suspect_ && other->info.crashes() >= crashes_of_a_suspect))
      return other.get() == &job;
  }
  return false;
}

void Scheduler::await_turn(Job& job) {
  std::unique_lock lock(mutex_);
  has_room_.wait(lock, job.stop.get_token(), [&] { return is_next(job); });
  if (job.stop.stop_requested()) refuse(ErrorKind::cancelled, "cancelled");
  ++running_;
  job.is_waiting = false;
  job.tried_at = endings_;
  job.is_suspect = job.info.crashes() >= crashes_of_a_suspect;
  runs_a_suspect_ |= job.is_suspect;
  job.info.set_state("running");
  v1::JobInfo if_it_dies = job.info;
  has_room_.notify_all();
  lock.unlock();
  if_it_dies.set_crashes(if_it_dies.crashes() + 1);
  table_.update(job.number, if_it_dies);
  spdlog::info("running");
}

void Scheduler::leave_the_running(Job& job) {
  --running_;
  if (std::exchange(job.is_suspect, false)) runs_a_suspect_ = false;
  job.info.set_state("queued");
  has_room_.notify_all();
}

// While other jobs run, one that does not fit waits for them.
void Scheduler::reserve(Job& job, Session& session, const std::function<Int(Int)>& bytes_within) {
  Ledger& ledger = cluster_.ledger();
  const Int bytes = job.bytes ? *job.bytes : bytes_within(ledger.budget());
  while (!session.account().guarantee(bytes)) {
    std::unique_lock lock(mutex_);
    if (running_ == 1 && job.tried_at == endings_) break;
    leave_the_running(job);
    job.is_waiting = true;
    job.needed = bytes;
    const v1::JobInfo info = job.info;
    lock.unlock();
    table_.update(job.number, info);
    await_turn(job);
  }
  if (session.account().is_guaranteed() || bytes == 0) return;
  try {
    // It may do with less, by fusing less or by spilling.
    if (session.account().guarantee(bytes_within(ledger.obtainable()))) return;
  } catch (const Error& error) {
    if (error.failure.kind != ErrorKind::out_of_memory) throw;
  }
  throw Error(shortage(cluster_, ledger, bytes));
}

bool Scheduler::save(Job& job, Session& session, Checkpoints& checkpoints, v1::Checkpoint& place,
                     bool is_needed) {
  std::unique_lock lock(mutex_);
  const bool is_last = suspended_at_.has_value();
  job.is_asked_for_checkpoint = false;
  job.is_saving = true;
  v1::JobInfo info = job.info;
  lock.unlock();

  std::optional<Failure> failure;
  try {
    checkpoints.make(session, place, [&](const v1::Checkpoint& made) {
      v1::JobInfo if_it_dies = info;
      if_it_dies.set_checkpointed(time_of_day());
      if_it_dies.set_crashes(1);
      if_it_dies.clear_error();
      table_.update(job.number, if_it_dies, made);
      (info = if_it_dies).set_crashes(0);
      spdlog::info("has checkpoint {}", made.serial());
    });
  } catch (const Error& error) {
    failure = error.failure;
    if (failure->kind != ErrorKind::cancelled) {
      failure->message = "no checkpoint was made: " + failure->message;
      spdlog::error("{}", failure->message);
      to_wire(*failure, *info.mutable_error());
    }
  }

  lock.lock();
  job.is_saving = false;
  job.info = info;
  if (info.crashes() == 0 && std::exchange(job.is_suspect, false)) runs_a_suspect_ = false;
  has_room_.notify_all();
  if (is_last) refuse(ErrorKind::cancelled, "cancelled");
  if (failure && (is_needed || failure->kind == ErrorKind::cancelled)) throw Error(*failure);
  return !failure;
}

std::shared_ptr<Scheduler::Job> Scheduler::find(const std::string& id) const {
  const auto found =
      std::find_if(jobs_.begin(), jobs_.end(), [&](const auto& job) { return job->id == id; });
  return found == jobs_.end() ? nullptr : *found;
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
    const std::lock_guard lock(mutex_);
    if (const std::shared_ptr<Job> job = find(id)) job->halt("cancelled");
    release(id);
  }
  table_.cancel(row.number);
}

v1::JobList Scheduler::list() {
  std::map<JobNumber, v1::JobInfo> live;
  {
    const std::lock_guard lock(mutex_);
    for (const std::shared_ptr<Job>& job : jobs_) live[job->number] = job->info;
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
  const std::lock_guard lock(mutex_);
  Census census = past_;
  for (const std::shared_ptr<Job>& job : jobs_) {
    ++census.live[job->info.state()];
    if (job->info.state() == "queued")
      census.longest_wait = std::max(census.longest_wait, time_of_day() - job->info.submitted());
  }
  return census;
}

void Scheduler::watch(const v1::WatchRequest& request, const Send& send,
                      const std::function<bool()>& is_gone) {
  const JobNumber number = row_of(request.job()).number;
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Job> job = find(request.job());
  lock.unlock();
  v1::JobInfo info = job ? v1::JobInfo() : row_of(request.job()).info;
  for (Int next = request.skip(), seen = -1; !is_gone();) {
    bool has_news = true;
    if (job) {
      lock.lock();
      has_news = has_news_.wait_for(lock, progress_interval, [&] { return job->news != seen; });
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
  const std::lock_guard lock(mutex_);
  for (const std::shared_ptr<Job>& job : jobs_) job->is_asked_for_checkpoint |= !job->is_waiting;
}

void Scheduler::suspend() {
  {
    const std::lock_guard lock(mutex_);
    if (suspended_at_) return;
    suspended_at_ = Clock::now();
  }
  checkpoint();
}

bool Scheduler::tend() {
  std::vector<std::jthread> ended;
  const std::lock_guard lock(mutex_);
  ended.swap(ended_threads_);
  bool is_busy = false;
  for (const std::shared_ptr<Job>& job : jobs_) {
    is_busy |= job->thread.joinable();
    job->mind_the_deadline();
    if (job->is_waiting && job->tried_at == endings_ &&
        job->needed <= cluster_.ledger().unreserved()) {
      job->tried_at = -1;
      has_room_.notify_all();
    }
    if (suspended_at_ && job->is_transient) job->halt("the service has stopped");
    // One that comes to no place for a checkpoint will go on from its last.
    if (suspended_at_ && !job->is_saving &&
        (job->is_waiting || Clock::now() - *suspended_at_ > cluster_.patience()))
      job->halt({});
  }
  return is_busy;
}

}  // namespace gridloomd
