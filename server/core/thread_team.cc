#include "server/core/thread_team.h"

#include <chrono>

namespace gridloomd {
namespace {

// Waking a thread takes longer than a small pass, so stay awake for a moment first.
void wait_while(const std::atomic<int>& flag, int value) {
  const auto patience = std::chrono::steady_clock::now() + std::chrono::microseconds(100);
  while (flag == value && std::chrono::steady_clock::now() < patience) std::this_thread::yield();
  // ThreadSanitizer does not see the load that ends a wait, inside libstdc++.
  while (flag == value) flag.wait(value);
}

void set(std::atomic<int>& flag, int value) {
  flag = value;
  flag.notify_all();
}

}  // namespace

ThreadTeam::ThreadTeam(int size) : seats_(size) {
  for (int member = 1; member < size; ++member) threads_.emplace_back([=, this] { serve(member); });
}

ThreadTeam::~ThreadTeam() {
  task_ = nullptr;
  for (Seat& seat : seats_) set(seat.busy, 1);
}

void ThreadTeam::run(int members, const std::function<void(int)>& task) {
  task_ = &task;
  for (int member = 1; member < members; ++member) set(seats_[member].busy, 1);
  task(0);
  for (int member = 1; member < members; ++member) wait_while(seats_[member].busy, 1);
}

void ThreadTeam::serve(int member) {
  while (true) {
    wait_while(seats_[member].busy, 0);
    if (task_ == nullptr) return;
    (*task_)(member);
    set(seats_[member].busy, 0);
  }
}

}  // namespace gridloomd
