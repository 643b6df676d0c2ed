#include "server/coordinator/ledger.h"

#include <algorithm>

namespace gridloomd {
namespace {

// Smaller buffers would cost a command each, and make little room.
constexpr Int least_spilled_bytes = 64 << 10;

}  // namespace

Int Ledger::obtainable() const {
  const std::lock_guard lock(mutex_);
  Int idle = 0;
  for (const Account* account : accounts_) {
    for (const auto& [buffer, entry] : account->idle_)
      idle += entry.is_spilled || account->floor_ > 0 ? 0 : entry.bytes;
  }
  return std::max<Int>(budget_ - reserved_ + std::min(idle, host_budget_ - spilled_), 0);
}

std::vector<std::pair<Int, std::string>> Ledger::holders() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::pair<Int, std::string>> found;
  for (const Account* account : accounts_) {
    if (account->charge() > 0) found.emplace_back(account->charge(), account->owner_);
  }
  std::sort(found.rbegin(), found.rend());
  return found;
}

// Spills nothing unless that is enough.
bool Ledger::make_room(bool may_spill, Int grace) {
  if (reserved_ <= budget_ + grace) return true;
  if (!may_spill) return false;
  struct Candidate {
    Account* account;
    BufferId buffer;
    Account::Idle* idle;
  };
  std::vector<Candidate> candidates, chosen;
  for (Account* account : accounts_) {
    for (auto& [buffer, idle] : account->idle_) {
      if (!idle.is_spilled) candidates.push_back({account, buffer, &idle});
    }
  }
  std::ranges::sort(candidates, [](const Candidate& a, const Candidate& b) {
    return a.idle->since < b.idle->since;
  });
  for (const Candidate& each : candidates) {
    if (reserved_ <= budget_) break;
    if (each.account->charge() == each.account->floor_ ||
        spilled_ + each.idle->bytes > host_budget_)
      continue;
    each.account->mark(*each.idle, true);
    chosen.push_back(each);
  }
  const bool fits = reserved_ <= budget_;
  for (const auto& [account, buffer, idle] : chosen)
    fits ? spill_(account->session_, buffer) : account->mark(*idle, false);
  return fits;
}

Ledger::Account::Account(Ledger& ledger, SessionId session, std::string owner)
    : ledger_(ledger), session_(session), owner_(std::move(owner)) {
  const std::lock_guard lock(ledger_.mutex_);
  ledger_.accounts_.insert(this);
}

Ledger::Account::~Account() {
  const std::lock_guard lock(ledger_.mutex_);
  ledger_.reserved_ -= charge();
  ledger_.spilled_ -= spilled_ + returning_;
  ledger_.accounts_.erase(this);
}

void Ledger::Account::change(Int held, Int floor) {
  ledger_.reserved_ -= charge();
  held_ = held, floor_ = floor;
  ledger_.reserved_ += charge();
}

void Ledger::Account::mark(Idle& idle, bool is_spilled) {
  const Int more = (Int{is_spilled} - Int{std::exchange(idle.is_spilled, is_spilled)}) * idle.bytes;
  ledger_.reserved_ -= charge();
  spilled_ += more, ledger_.spilled_ += more;
  ledger_.reserved_ += charge();
}

void Ledger::Account::forget(BufferId buffer) {
  if (auto found = idle_.extract(buffer)) mark(found.mapped(), false);
}

bool Ledger::Account::guarantee(Int bytes) {
  const std::lock_guard lock(ledger_.mutex_);
  const Int before = floor_;
  change(held_, bytes);
  if (bytes == 0 || ledger_.make_room(true, 0)) return true;
  change(held_, before);
  return false;
}

bool Ledger::Account::reserve(Int peak, std::span<const BufferId> used, bool may_spill, Int grace) {
  const std::lock_guard lock(ledger_.mutex_);
  const Int held = held_, charged = charge(), spilled = spilled_;
  std::vector<std::pair<BufferId, Idle>> claimed;
  for (const BufferId buffer : used) {
    if (const auto found = idle_.find(buffer); found != idle_.end()) claimed.emplace_back(*found);
    forget(buffer);
  }
  const Int returning = spilled - spilled_;
  ledger_.spilled_ += returning;
  change(std::max(held, peak), floor_);
  if (charge() <= charged || ledger_.make_room(may_spill, grace)) {
    if (ledger_.host_budget_ > 0) in_use_.insert(in_use_.end(), used.begin(), used.end());
    returning_ += returning;
    peak_ = std::max(peak_, charge());
    return true;
  }
  ledger_.spilled_ -= returning;
  change(held, floor_);
  for (const auto& [buffer, idle] : claimed)
    mark(idle_[buffer] = {idle.bytes, idle.since}, idle.is_spilled);
  return false;
}

bool Ledger::Account::give_up(std::span<const BufferId> freed) {
  const std::lock_guard lock(ledger_.mutex_);
  bool has_spilled = false;
  for (const BufferId buffer : freed) {
    const auto found = idle_.find(buffer);
    if (found == idle_.end()) continue;
    has_spilled |= found->second.is_spilled;
    found->second.is_spilled ? in_use_.push_back(buffer) : forget(buffer);
  }
  return has_spilled;
}

void Ledger::Account::settle(Int resident, const std::function<Int(BufferId)>& bytes_of) {
  const std::lock_guard lock(ledger_.mutex_);
  for (const BufferId buffer : std::exchange(in_use_, {})) {
    forget(buffer);
    if (const Int bytes = bytes_of(buffer); bytes >= least_spilled_bytes)
      idle_[buffer] = {bytes, ++ledger_.clock_};
  }
  ledger_.spilled_ -= std::exchange(returning_, 0);
  change(resident, floor_);
}

Int Ledger::Account::spilled_of(std::span<const BufferId> buffers) const {
  const std::lock_guard lock(ledger_.mutex_);
  Int bytes = 0;
  for (const auto& [buffer, idle] : idle_) {
    if (idle.is_spilled && std::ranges::contains(buffers, buffer)) bytes += idle.bytes;
  }
  return bytes;
}

}  // namespace gridloomd
