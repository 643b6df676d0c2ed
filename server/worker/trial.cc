#include "server/worker/trial.h"

#include <algorithm>

namespace gridloomd {

Int Trial::length_for(Int done, Int left) {
  // Few lengths, so that the device sees the same work again.
  for (const Int length : {192, 48, 12, 4}) {
    if (3 * length <= done && length < left) return length;
  }
  return 0;
}

Trial::Trial(Site& site, Holdings& holdings, const LeaveIf& leave, Int first, Int length)
    : site_(site),
      holdings_(holdings),
      condition_(leave.condition),
      first_(first),
      length_(length),
      conditions_(site.pool.take(length)) {
  for (const BufferId buffer : leave.changing) {
    const std::shared_ptr<Shard> shard = holdings.find(buffer);
    names_.emplace_back(buffer, shard);
    if (shard && !copies_.contains(shard.get()))
      copies_.emplace(shard.get(), copy_shard(site, *shard, shard->room(), {&shard->owned(), 1}));
  }
}

void Trial::note_condition(Int step) {
  const BoxCopy copy{
      holdings_.shard(condition_).block(), conditions_.get() + (step - first_ - 1), 1, 1, {1}};
  site_.device.copy({&copy, 1});
}

std::optional<Int> Trial::verdict() const {
  std::vector<char> held(length_);
  site_.device.transfer(held.data(), conditions_.get(), length_);
  const auto found = std::ranges::find_if(held, [](char flag) { return flag != 0; });
  return found == held.end() ? std::nullopt : std::optional(first_ + 1 + (found - held.begin()));
}

void Trial::undo() {
  for (auto& [shard, copy] : copies_) {
    shard->adopt(std::move(copy));
    shard->note_write(Box::of(shard->layout().shape));
  }
  for (auto& [buffer, shard] : names_) {
    if (shard) holdings_.name(buffer, std::move(shard));
  }
}

}  // namespace gridloomd
