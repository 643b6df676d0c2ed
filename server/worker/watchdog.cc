#include "server/worker/watchdog.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <csignal>
#include <set>

#include "server/core/error.h"
#include "server/core/log.h"

namespace gridloomd {
namespace {

// Time is counted in ticks, so that none passes while all ranks are suspended together.
constexpr std::chrono::milliseconds tick(100);
constexpr std::size_t most_note_bytes = 1000;  // so few are sent without waiting for the receiver

enum Kind { heartbeat, stop_request, last_words };

std::atomic<bool> is_asked_to_stop = false;

std::chrono::nanoseconds time_on(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

Watchdog::Watchdog(const World& world, const ControlTree& tree, const std::vector<Survey>& ranks,
                   std::chrono::seconds patience, bool uses_gpu)
    : rank_(world.rank()), ranks_(ranks), patience_(patience), channel_(world) {
  for (const int child : tree.children()) silent_ticks_.emplace_back(child, 0);
  if (rank_ > 0) {
    silent_ticks_.emplace_back(tree.parent(), 0);
    std::signal(SIGTERM, [](int) { is_asked_to_stop = true; });
    on_death([this](const std::string& cause) {
      channel_.send(0, last_words, std::string_view(cause).substr(0, most_note_bytes));
      for (int i = 0; i < 50; ++i, std::this_thread::sleep_for(tick / 10)) channel_.receive();
    });
  }
  thread_ = std::jthread([=, this](const std::stop_token& stop) {
    if (uses_gpu) prepare_gpu_for_mpi();  // any call of MPI may move the workers' messages along
    std::condition_variable_any never;
    std::unique_lock lock(mutex_);
    while (!never.wait_for(lock, stop, tick, [&] { return stop.stop_requested(); })) {
      look_at_workers();
      lock.unlock();
      if (!silent_ticks_.empty()) listen();
      lock.lock();
    }
  });
}

Watchdog::~Watchdog() { on_death({}); }

std::string Watchdog::name_of(int rank) const {
  return fmt::format("rank {} ({}, pid {})", rank, ranks_[rank].host, ranks_[rank].pid);
}

void Watchdog::listen() {
  if (is_asked_to_stop.exchange(false)) channel_.send(0, stop_request);
  while (const std::optional<SideChannel::Note> note = channel_.receive()) {
    if (note->kind == last_words) die(fmt::format("{} says: {}", name_of(note->rank), note->text));
    if (note->kind == stop_request) kill(getpid(), SIGTERM);
    for (auto& [rank, ticks] : silent_ticks_) ticks = rank == note->rank ? 0 : ticks;
  }
  for (auto& [rank, ticks] : silent_ticks_) {
    channel_.send(rank, heartbeat);
    if (++ticks * tick > patience_) {
      die(is_cut_off() ? fmt::format("{} has heard no other host for {} s: it is cut off",
                                     name_of(rank_), patience_.count())
                       : fmt::format("{} has not answered for {} s: it is stopped, dead or cut off",
                                     name_of(rank), patience_.count()));
    }
  }
}

// When two other hosts or more fall silent together, and none is heard, the fault is here.
bool Watchdog::is_cut_off() const {
  std::set<std::string> silent;
  for (const auto& [rank, ticks] : silent_ticks_) {
    if (ranks_[rank].host == ranks_[rank_].host) continue;
    if (2 * ticks * tick < patience_) return false;
    silent.insert(ranks_[rank].host);
  }
  return silent.size() > 1;
}

void Watchdog::look_at_workers() {
  // A worker's thread sleeps while others of its team compute.
  const auto before = std::exchange(process_time_, time_on(CLOCK_PROCESS_CPUTIME_ID));
  const bool is_computing = process_time_ - before > tick / 10;
  for (Watched& worker : watched_) {
    const auto earlier = std::exchange(worker.time, time_on(worker.clock));
    worker.still_ticks = is_computing || worker.time != earlier ? 0 : worker.still_ticks + 1;
    if (worker.still_ticks * tick > long_patience_factor * patience_) {
      const LoggedJob logged(worker.job);
      die(fmt::format("{} has been stuck for {} s, in a call to a file system or a driver",
                      name_of(rank_), long_patience_factor * patience_.count()));
    }
  }
}

std::shared_ptr<void> Watchdog::watch_this_thread() {
  const std::lock_guard lock(mutex_);
  const auto place = watched_.emplace(watched_.end());
  pthread_getcpuclockid(pthread_self(), &place->clock);
  place->job = LoggedJob::current();
  return {nullptr, [this, place](void*) {
            const std::lock_guard again(mutex_);
            watched_.erase(place);
          }};
}

}  // namespace gridloomd
