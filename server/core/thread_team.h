// A fixed team of threads that run one function together.
#pragma once

#include <atomic>
#include <functional>
#include <thread>
#include <vector>

namespace gridloomd {

class ThreadTeam {
 public:
  // The caller of run() is member 0, so this starts `size - 1` threads. They sleep when idle.
  explicit ThreadTeam(int size);
  ~ThreadTeam();

  int size() const { return static_cast<int>(seats_.size()); }

  // Calls task(0) to task(members - 1), each on its own thread, and waits for all.
  // One caller at a time. The task must not throw.
  void run(int members, const std::function<void(int)>& task);

 private:
  struct alignas(64) Seat {
    std::atomic<int> busy = 0;
  };

  void serve(int member);

  std::vector<Seat> seats_;
  const std::function<void(int)>* task_ = nullptr;  // null tells the threads to end
  std::vector<std::jthread> threads_;
};

}  // namespace gridloomd
