#include "server/coordinator/cluster.h"

#include <algorithm>

namespace gridloomd {
namespace {

// Below these, an exchange takes longer than the work that splitting saves.
constexpr Int cpu_min_shard_elements = 1 << 14;
constexpr Int gpu_min_shard_elements = 1 << 18;

constexpr std::chrono::milliseconds longest_wait_for_usage(150), moment(1000);

Int least(const Directory& directory, Int Directory::Entry::* budget) {
  Int found = std::numeric_limits<Int>::max();
  for (const Directory::Entry& worker : directory.workers) found = std::min(found, worker.*budget);
  return found;
}

}  // namespace

Cluster::Cluster(Daemon& daemon, Int min_shard_elements, std::filesystem::path store)
    : daemon_(daemon),
      store_(std::move(store)),
      ledger_(least(directory(), &Directory::Entry::budget),
              least(directory(), &Directory::Entry::spill_budget),
              [this](SessionId session, BufferId buffer) { command(Spill{session, buffer}); }) {
  const std::vector<Directory::Entry>& workers = daemon.directory().workers;
  const DeviceKind device = workers[0].device.kind;
  if (min_shard_elements == 0) {
    min_shard_elements =
        device == DeviceKind::cuda ? gpu_min_shard_elements : cpu_min_shard_elements;
  }
  const DeviceInfo& first = workers[0].device;
  target_ = {static_cast<int>(workers.size()),
             min_shard_elements,
             device,
             first.cores,
             first.cache_bytes,
             first.shared_bytes};
  target_.latency += daemon.directory().latency;  // packing and unpacking take the rest
  // Unequal workers get shares by their threads or multiprocessors.
  for (const Directory::Entry& worker : workers) target_.shares.push_back(worker.device.cores);
  if (std::ranges::count(target_.shares, first.cores) == target_.workers) target_.shares.clear();
  for (const Directory::Entry& worker : workers)
    target_.shared_bytes = std::min(target_.shared_bytes, worker.device.shared_bytes);
  usage();
}

// NOLINTNEXTLINE(bugprone-exception-escape): if the workers cannot be told, the job must end.
Cluster::~Cluster() { command(Quit{}); }

Report Cluster::command(const Command& command, std::span<char> host, const Turn& turn) {
  // Some standard libraries wait by the system's clock, and time_point::max() overflows in that.
  return try_command(command, host, turn, Clock::now() + std::chrono::years(100)).value();
}

std::optional<Report> Cluster::try_command(const Command& command, std::span<char> host,
                                           const Turn& turn, Clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  const auto place = waiting_.insert(Clock::now() + turn.yields);
  bool has_turn = false;
  while ((has_turn = turn_changed_.wait_until(
              lock, deadline, [&] { return running_ == nullptr && waiting_.begin() == place; }))) {
    // A short job's next command is about to come, and should not wait for a whole slice again.
    const Clock::time_point resumes = std::min(*place, last_short_plan_ + turn.yields / 8);
    if (Clock::now() >= resumes) break;
    turn_changed_.wait_until(lock, resumes);
  }
  waiting_.erase(place);
  if (!has_turn) return std::nullopt;
  running_ = &turn;
  last_wanted_ = Clock::now();
  lock.unlock();

  const Clock::time_point start = Clock::now();
  Report report = daemon_.command(command, host);
  report.nanoseconds = std::chrono::nanoseconds(Clock::now() - start).count();

  lock.lock();
  const auto* slice = std::get_if<RunSlice>(&command);
  if (slice != nullptr && std::exchange(last_session_, slice->session) != slice->session)
    last_slice_of_another_ = last_slice_;
  if (slice != nullptr || std::holds_alternative<EndSession>(command)) {
    last_slice_ = Clock::now();
    is_trimmed_ = false;
  }
  if (slice != nullptr && slice->plan && report.progress.finished) last_short_plan_ = last_slice_;
  if (!report.usage.empty()) usage_ = report.usage;
  running_ = nullptr;
  turn_changed_.notify_all();
  return report;
}

bool Cluster::is_shared(SessionId session) {
  const std::lock_guard lock(mutex_);
  return Clock::now() - (session == last_session_ ? last_slice_of_another_ : last_slice_) < moment;
}

std::vector<Usage> Cluster::usage() {
  try_command(Describe{}, {}, {}, Clock::now() + longest_wait_for_usage);
  const std::lock_guard lock(mutex_);
  return usage_;
}

void Cluster::tend(bool is_stopping) {
  std::unique_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  if (running_ == nullptr) {
    if (is_trimmed_ || now - last_slice_ < moment) return;
    is_trimmed_ = true;
    lock.unlock();
    try_command(Trim{}, {}, {}, now);
    return;
  }
  if (!running_->is_cancelled) return;
  const bool is_cancelled = is_stopping || running_->is_cancelled();
  if (!is_cancelled && !running_->client_is_gone()) last_wanted_ = now;
  // Others lose their arrays by this, so it waits longer if nobody has asked for it.
  const std::chrono::seconds limit = patience() * (is_cancelled ? 1 : long_patience_factor);
  if (now - last_wanted_ > limit) {
    die(fmt::format("a kernel still runs {} s after {}, and only the service's end can stop it",
                    limit.count(), is_cancelled ? "it was cancelled" : "its client went away"));
  }
}

}  // namespace gridloomd
