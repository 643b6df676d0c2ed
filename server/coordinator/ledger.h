// Who holds how much of the workers' memory. All sizes are bytes on the fullest worker, and count
// against the smallest budget.
//
// A buffer that no plan needs is idle. To make room, those that have been idle longest are spilled
// to the host. A worker brings one back when it is next used, for which its session has reserved.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <string>

#include "server/core/vocabulary.h"

namespace gridloomd {

// Any thread may call it.
class Ledger {
 public:
  using Spill = std::function<void(SessionId, BufferId)>;
  class Account;

  Ledger(
      Int budget, Int host_budget, Spill spill = [](SessionId, BufferId) {})
      : budget_(budget), host_budget_(host_budget), spill_(std::move(spill)) {}

  Int budget() const { return budget_; }
  Int host_budget() const { return host_budget_; }
  // It never waits.
  Int unreserved() const { return std::max<Int>(budget_ - reserved_, 0); }
  // That, and what spilling would add.
  Int obtainable() const;
  // Their sizes and names, the largest first.
  std::vector<std::pair<Int, std::string>> holders() const;

 private:
  bool make_room(bool may_spill, Int grace);

  const Int budget_, host_budget_;
  const Spill spill_;
  mutable std::mutex mutex_;  // held while it spills, so that nobody claims that buffer meanwhile
  std::set<Account*> accounts_;
  std::atomic<Int> reserved_ = 0;
  Int spilled_ = 0;
  std::uint64_t clock_ = 0;
};

// One session's share. A call that returns false has changed nothing.
class Ledger::Account {
 public:
  Account(Ledger& ledger, SessionId session, std::string owner);
  Account(const Account&) = delete;
  ~Account();

  // Whatever the session holds from now on, this much stays reserved for it.
  bool guarantee(Int bytes);
  bool is_guaranteed() const { return floor_ > 0; }
  // For plans with this peak, which counts spilled buffers too. Those `used` cease to be idle.
  bool reserve(Int peak, std::span<const BufferId> used, bool may_spill, Int grace = 0);
  // For a plan that only frees these. Returns whether any of them is spilled.
  bool give_up(std::span<const BufferId> freed);
  // When all plans have run. `bytes_of` gives 0 for a buffer that is gone.
  void settle(Int resident, const std::function<Int(BufferId)>& bytes_of);

  Int spilled_of(std::span<const BufferId> buffers) const;
  // The most that it has had reserved.
  Int peak() const { return peak_; }

 private:
  friend class Ledger;
  struct Idle {
    Int bytes;
    std::uint64_t since;
    bool is_spilled = false;
  };

  Int charge() const { return std::max(held_ - spilled_, floor_); }
  void change(Int held, Int floor);
  void mark(Idle& idle, bool is_spilled);
  void forget(BufferId buffer);

  Ledger& ledger_;
  SessionId session_;
  std::string owner_;
  Int held_ = 0, floor_ = 0, spilled_ = 0, peak_ = 0;
  Int returning_ = 0;  // no longer idle, but perhaps still on the host
  std::map<BufferId, Idle> idle_;
  std::vector<BufferId> in_use_;
};

}  // namespace gridloomd
