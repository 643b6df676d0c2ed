#include "server/coordinator/cluster.h"

namespace gridloomd {
namespace {

// Below these, an exchange takes longer than the work that splitting saves.
constexpr Int cpu_min_shard_elements = 1 << 14;
constexpr Int gpu_min_shard_elements = 1 << 18;

}  // namespace

Cluster::Cluster(Daemon& daemon, Int min_shard_elements, std::filesystem::path store)
    : daemon_(daemon), store_(std::move(store)) {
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
  if (std::count(target_.shares.begin(), target_.shares.end(), first.cores) == target_.workers)
    target_.shares.clear();
  for (const Directory::Entry& worker : workers)
    target_.shared_bytes = std::min(target_.shared_bytes, worker.device.shared_bytes);
  budget_ = std::min_element(workers.begin(), workers.end(), [](auto& a, auto& b) {
              return a.budget < b.budget;
            })->budget;
}

Cluster::~Cluster() { command(Quit{}); }

Report Cluster::command(const Command& command, std::span<char> host) {
  std::unique_lock lock(mutex_);
  const std::uint64_t ticket = next_ticket_++;
  turn_changed_.wait(lock, [&] { return turn_ == ticket; });
  lock.unlock();

  Report report = daemon_.command(command, host);
  if (std::holds_alternative<RunSlice>(command) || std::holds_alternative<EndSession>(command)) {
    quiet_checks_ = 0;
  }

  lock.lock();
  ++turn_;
  turn_changed_.notify_all();
  return report;
}

void Cluster::trim_if_idle() {
  {
    const std::lock_guard lock(mutex_);
    if (turn_ != next_ticket_ || quiet_checks_ >= 2) return;
  }
  if (++quiet_checks_ == 2) command(Trim{});
}

bool Cluster::reserve(Int& held, Int wanted, Int grace) {
  const std::lock_guard lock(mutex_);
  if (wanted > held && reserved_ - held + wanted > budget_ + grace) return false;
  reserved_ += wanted - std::exchange(held, wanted);
  return true;
}

}  // namespace gridloomd
