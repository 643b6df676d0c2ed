// Ends the service, naming the rank, when one would keep the others waiting for ever.
//
// A thread on each rank trades heartbeats with its neighbours in the control tree, which finds a
// rank that is stopped or cut off. It also finds a worker that is stuck: one that has a command,
// but neither computes nor polls for its peers. A long kernel is neither.
//
// It passes other ranks' last words and SIGTERM on to rank 0.
#pragma once

#include <list>
#include <mutex>
#include <thread>

#include "server/transport/control_tree.h"
#include "server/transport/side_channel.h"
#include "server/worker/roster.h"

namespace gridloomd {

// A file system may well be slow for longer than a rank may be silent.
inline constexpr int long_patience_factor = 6;

// Making one is collective.
class Watchdog {
 public:
  Watchdog(const World& world, const ControlTree& tree, const std::vector<Survey>& ranks,
           std::chrono::seconds patience, bool uses_gpu);
  ~Watchdog();

  // Watches the calling thread until the result is dropped.
  std::shared_ptr<void> watch_this_thread();

 private:
  struct Watched {
    clockid_t clock;
    std::chrono::nanoseconds time;
    int still_ticks;
    std::string job;
  };

  void listen();
  bool is_cut_off() const;
  void look_at_workers();
  std::string name_of(int rank) const;

  int rank_;
  const std::vector<Survey>& ranks_;
  std::chrono::seconds patience_;
  SideChannel channel_;
  std::vector<std::pair<int, int>> silent_ticks_;  // of each neighbour
  std::chrono::nanoseconds process_time_{};
  std::mutex mutex_;
  std::list<Watched> watched_;
  std::jthread thread_;
};

}  // namespace gridloomd
