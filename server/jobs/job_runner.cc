#include "server/jobs/job_runner.h"

#include <spdlog/spdlog.h>

#include "server/coordinator/shortage.h"
#include "server/core/file.h"
#include "server/core/log.h"
#include "server/jobs/rehearsal.h"

namespace gridloomd {
namespace {

namespace fs = std::filesystem;

constexpr int most_crashes = 5;

}  // namespace

JobRunner::JobRunner(Cluster& cluster, JobTable& table, JobQueue& queue,
                     const fs::path& state_directory, double checkpoint_seconds)
    : cluster_(cluster),
      table_(table),
      queue_(queue),
      folder_(fs::absolute(state_directory) / "job-checkpoints"),
      checkpoint_interval_(checkpoint_seconds) {
  make_private_directory(folder_);
}

fs::path JobRunner::folder_of(JobNumber job) const { return folder_ / std::to_string(Int(job)); }

void JobRunner::remove_checkpoints(JobNumber job) const {
  std::error_code left_for_the_next_start;
  fs::remove_all(folder_of(job), left_for_the_next_start);
}

void JobRunner::work(LiveJob& job) {
  const LoggedJob logged(job.id);
  std::optional<Failure> failure;
  try {
    run(job);
  } catch (const Error& error) {
    failure = error.failure;
  }

  std::unique_lock lock(queue_.mutex);
  const auto is = [&](ErrorKind kind) { return failure && failure->kind == kind; };
  // A signal that stops the service may reach its compilers too.
  const bool is_suspended = queue_.is_suspended() && job.reason.empty() &&
                            (is(ErrorKind::cancelled) || is(ErrorKind::compile));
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
  queue_.leave(job, info);
}

void JobRunner::end(const LiveJob& job, v1::JobInfo& info, const std::optional<Failure>& failure) {
  info.set_state(!failure                                ? "done"
                 : failure->kind == ErrorKind::cancelled ? "cancelled"
                                                         : "failed");
  info.set_ended(time_of_day());
  info.clear_error();
  failure ? to_wire(*failure, *info.mutable_error()) : info.clear_progress();
  table_.end(job.number, info);
  remove_checkpoints(job.number);
}

void JobRunner::run(LiveJob& job) {
  std::unique_lock lock(queue_.mutex);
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
    const std::lock_guard guard(queue_.mutex);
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
    const std::lock_guard guard(queue_.mutex);
    job.info.mutable_costs()->set_queued(queued);
    to_wire(session.costs(), *job.info.mutable_costs());
  });
  Checkpoints checkpoints(folder_of(job.number), checkpoint_interval_, stored.second);
  const auto is_due = [&] {
    const std::lock_guard guard(queue_.mutex);
    return !job.is_transient && (job.is_asked_for_checkpoint ||
                                 checkpoints.is_due(session.resident_bytes() * target.workers));
  };
  const auto output = [&](Int index, const v1::Reply& reply) {
    table_.set_output(job.number, index, reply);
    const std::lock_guard guard(queue_.mutex);
    ++job.news;
    queue_.has_news.notify_all();
  };
  const auto offer = [&](v1::Checkpoint& place, bool is_needed) {
    return (is_due() || (is_needed && !job.is_transient)) &&
           save(job, session, checkpoints, place, is_needed);
  };
  JobRun(session, stored.first, stored.second, folder_of(job.number),
         {output, is_due, offer, !job.bytes})
      .run();
}

void JobRunner::await_turn(LiveJob& job) {
  std::unique_lock lock(queue_.mutex);
  queue_.await_turn(job, lock);
  v1::JobInfo if_it_dies = job.info;
  lock.unlock();
  if_it_dies.set_crashes(if_it_dies.crashes() + 1);
  table_.update(job.number, if_it_dies);
  spdlog::info("running");
}

// While other jobs run, one that does not fit waits for them.
void JobRunner::reserve(LiveJob& job, Session& session,
                        const std::function<Int(Int)>& bytes_within) {
  Ledger& ledger = cluster_.ledger();
  const Int bytes = job.bytes ? *job.bytes : bytes_within(ledger.budget());
  while (!session.account().guarantee(bytes)) {
    std::unique_lock lock(queue_.mutex);
    if (!queue_.give_way(job, bytes)) break;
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

bool JobRunner::save(LiveJob& job, Session& session, Checkpoints& checkpoints,
                     v1::Checkpoint& place, bool is_needed) {
  std::unique_lock lock(queue_.mutex);
  const bool is_last = queue_.is_suspended();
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
  if (info.crashes() == 0) queue_.clear_of_suspicion(job);
  if (is_last) refuse(ErrorKind::cancelled, "cancelled");
  if (failure && (is_needed || failure->kind == ErrorKind::cancelled)) throw Error(*failure);
  return !failure;
}

}  // namespace gridloomd
