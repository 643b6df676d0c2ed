// Rank 0's hold on all workers, which sessions share. Any thread may call it.
#pragma once

#include <atomic>
#include <condition_variable>

#include "server/coordinator/ledger.h"
#include "server/worker/daemon.h"

namespace gridloomd {

using Clock = std::chrono::steady_clock;

// What the cluster knows of a slice, besides its command.
struct Turn {
  // It lets commands go first that come up to this much later.
  Clock::duration yields{};
  // If it has kernels, which might not end. They are asked on another thread, while it runs.
  std::function<bool()> is_cancelled, client_is_gone;
};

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
  std::chrono::seconds patience() const { return daemon_.patience(); }
  Ledger& ledger() { return ledger_; }
  SessionId new_session() { return SessionId{++sessions_}; }

  // One runs at a time, so sessions take turns slice by slice.
  Report command(const Command& command, std::span<char> host = {}, const Turn& turn = {});
  // Whether another session has had a slice in the last moments.
  bool is_shared(SessionId session);
  // As of now or, if the workers are in a long kernel, of the last time that they were asked.
  std::vector<Usage> usage();

  // Call it several times a second. It returns spare memory to the system when all is quiet, and
  // ends the service if that is the only way to end a kernel that is no longer wanted.
  void tend(bool is_stopping);

 private:
  // Nothing, if its turn has not come by `deadline`.
  std::optional<Report> try_command(const Command& command, std::span<char> host, const Turn& turn,
                                    Clock::time_point deadline);

  Daemon& daemon_;
  std::filesystem::path store_;
  Target target_;
  Ledger ledger_;
  std::atomic<std::uint64_t> sessions_ = 0;

  std::mutex mutex_;
  std::condition_variable turn_changed_;
  std::multiset<Clock::time_point> waiting_;
  const Turn* running_ = nullptr;
  Clock::time_point last_wanted_;  // the running command
  SessionId last_session_{};
  Clock::time_point last_slice_, last_slice_of_another_, last_short_plan_;
  bool is_trimmed_ = true;
  std::vector<Usage> usage_;
};

}  // namespace gridloomd
