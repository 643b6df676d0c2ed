// The MPI job that this daemon is a rank of. A failed MPI call ends the job.
#pragma once

#include <chrono>
#include <string>
#include <thread>
#include <vector>

namespace gridloomd {

// One per process, for as long as MPI is used.
class World {
 public:
  World();
  World(const World&) = delete;
  ~World();

  int rank() const { return rank_; }
  int size() const { return size_; }

  // Collective: every rank's bytes, by rank. For start-up.
  std::vector<std::string> all_gather(const std::string& mine) const;

  // Whether MPI takes device pointers. Ask after a GPU is current.
  static bool is_cuda_aware();
  // Its name and version.
  static std::string library();

 private:
  int rank_ = 0, size_ = 1;
};

// MPI's own waits keep a core busy. This one is quick when the wait is short, and then sleeps for
// an eighth of the time waited so far, so that it adds little delay and next to no load.
// `sleep(duration)` may return early.
template <class Done, class Sleep>
void poll_until(std::chrono::microseconds spin, const Done& done, const Sleep& sleep) {
  using Clock = std::chrono::steady_clock;
  for (const Clock::time_point start = Clock::now(); !done();) {
    const Clock::duration waited = Clock::now() - start;
    if (waited < spin) {
      std::this_thread::yield();
    } else {
      sleep(std::min<Clock::duration>(waited / 8, std::chrono::milliseconds(4)));
    }
  }
}

template <class Done>
void poll_until(const Done& done) {
  poll_until(std::chrono::milliseconds(1), done,
             [](auto time) { std::this_thread::sleep_for(time); });
}

}  // namespace gridloomd
