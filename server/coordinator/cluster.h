// Rank 0's hold on all workers, which sessions share. Any thread may call it.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "server/worker/daemon.h"

namespace gridloomd {

class Cluster {
 public:
  // 0 for `min_shard_elements` chooses by the kind of device.
  Cluster(Daemon& daemon, Int min_shard_elements, std::filesystem::path store);
  // Tells the other ranks to quit.
  ~Cluster();

  const Directory& directory() const { return daemon_.directory(); }
  Compiler& compiler() const { return daemon_.compiler(); }
  const Target& target() const { return target_; }
  // The state directory whose catalogue it uses.
  const std::filesystem::path& store() const { return store_; }

  // Callers are served in the order in which they came, so sessions take turns slice by slice.
  Report command(const Command& command, std::span<char> host = {});
  // Returns spare memory to the system, if no slice has run since the last call.
  void trim_if_idle();

  // Memory is reserved for the fullest worker, against the smallest budget. Changes the caller's
  // share, `held`, to `wanted`, unless that is more and does not fit, even with `grace`.
  bool reserve(Int& held, Int wanted, Int grace = 0);
  Int budget() const { return budget_; }
  Int reserved() const { return reserved_; }

 private:
  Daemon& daemon_;
  std::filesystem::path store_;
  Target target_;
  Int budget_;
  std::atomic<Int> reserved_ = 0;

  std::mutex mutex_;
  std::condition_variable turn_changed_;
  std::uint64_t next_ticket_ = 0, turn_ = 0;
  std::atomic<int> quiet_checks_ = 2;
};

}  // namespace gridloomd
