#include "server/store/shard.h"

#include <atomic>

namespace gridloomd {
namespace {

std::atomic<std::uint64_t> shards_made = 0;

}  // namespace

Shard::Shard(Pool& pool, const Layout& layout, int worker, int element_size, const Margin& room)
    : layout_(layout),
      worker_(worker),
      element_size_(element_size),
      owned_(layout.box_of(worker)),
      room_(room),
      frame_(Frame::on(pool.kind(), room.around(owned_, layout.shape), element_size,
                       owned_.low[owned_.axes() - 1])),
      block_(pool.take(frame_.bytes)),
      id_(++shards_made),
      valid_halo_(Margin::none(owned_.axes())) {}

Shard Shard::sibling(Pool& pool, const Margin& room) const {
  return {pool, layout_, worker_, element_size_, room};
}

void Shard::adopt(Shard sibling) {
  room_ = sibling.room_;
  frame_ = sibling.frame_;
  block_ = std::move(sibling.block_);
  halo_version_ = {};
}

void Shard::spill(Device& device) {
  if (!block_) return;
  spilled_ = take_host_memory(frame_.bytes);
  device.transfer(spilled_.get(), block_.get(), frame_.bytes);
  block_.reset();
}

void Shard::restore(Device& device, Pool& pool) {
  block_ = pool.take(frame_.bytes);
  device.transfer(block_.get(), spilled_.get(), frame_.bytes);
  spilled_.reset();
}

void Shard::note_write(const Box& box) { recent_writes_[writes_++ % recent_writes_.size()] = box; }

Box Shard::changed_since(const Version& version) const {
  if (version.shard != id_ || writes_ - version.writes > recent_writes_.size()) {
    return Box::of(layout_.shape);
  }
  Box changed = Box::none(owned_.axes());
  for (std::uint64_t write = version.writes; write < writes_; ++write) {
    changed = hull(changed, recent_writes_[write % recent_writes_.size()]);
  }
  return changed;
}

Box Shard::claim_stale_halo(const Margin& halo) {
  const bool covered = valid_halo_.covers(halo);
  const Box stale = changed_since(covered ? halo_version_ : Version{});
  if (!covered || !stale.empty()) valid_halo_ = halo;
  halo_version_ = version();
  return stale;
}

}  // namespace gridloomd
