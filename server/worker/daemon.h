// One rank: its workers, and its place in the tree that commands travel down.
#pragma once

#include "server/core/thread_team.h"
#include "server/transport/control_tree.h"
#include "server/worker/watchdog.h"
#include "server/worker/worker.h"

namespace gridloomd {

struct DaemonOptions {
  Wishes wishes;
  std::string compiler = "g++";
  int compile_seconds = default_compile_seconds;
  int patience = 20;  // seconds
  std::filesystem::path cache_directory;
  std::optional<int> mpi_gpu;  // from prepare_gpu_for_mpi()
};

// What all ranks know of each other.
struct Directory {
  struct Entry {
    int rank;
    DeviceInfo device;
    Int budget, spill_budget;
    std::string gpu;  // its UUID
  };
  std::vector<Survey> ranks;
  std::vector<Entry> workers;
  TransportKind transport;
  double latency = 0;  // seconds, of a small exchange between workers
};

// Making and destroying one are collective.
class Daemon {
 public:
  Daemon(const World& world, const DaemonOptions& options);

  const Directory& directory() const { return directory_; }
  Compiler& compiler() const { return workers_[0]->compiler(); }

  std::chrono::seconds patience() const { return patience_; }

  // On rank 0: has every worker obey, and merges their reports. One caller at a time.
  Report command(const Command& command, std::span<char> host = {});
  // On the other ranks: obeys until told to quit.
  void serve();

 private:
  void start_workers(const World& world, const Roster& roster, const DaemonOptions& options);
  Report obey_and_collect(const Command& command, std::span<char> host);

  int rank_;
  Directory directory_;
  std::chrono::seconds patience_;
  ControlTree tree_;
  std::optional<Watchdog> watchdog_;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::optional<ThreadTeam> team_;
};

}  // namespace gridloomd
