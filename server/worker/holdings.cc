#include "server/worker/holdings.h"

namespace gridloomd {
namespace {

constexpr std::size_t remembered_layouts = 64;

}  // namespace

Shard& Holdings::shard_with_room(BufferId buffer, const Margin& halo) {
  Shard& found = shard(buffer);
  if (found.room().covers(halo)) return found;
  await_halo(buffer);
  found.adopt(copy_shard(site_, found, found.room().widened(halo), {&found.owned(), 1}));
  site_.pool.trim();  // nothing will ask for the narrower size again
  if (usual_room_.size() == remembered_layouts) usual_room_.clear();
  usual_room_.insert_or_assign({found.layout(), found.element_size()}, found.room());
  return found;
}

std::shared_ptr<Shard> Holdings::find(BufferId buffer) const {
  const auto found = shards_.find(buffer);
  if (found == shards_.end()) return nullptr;
  resident(*found->second);
  return found->second;
}

Shard& Holdings::resident(Shard& shard) const {
  if (shard.is_spilled()) shard.restore(site_.device, site_.pool);
  return shard;
}

void Holdings::spill(BufferId buffer) {
  if (const auto found = shards_.find(buffer); found != shards_.end())
    found->second->spill(site_.device);
}

Int Holdings::spilled_bytes() const {
  Int bytes = 0;
  for (const auto& [buffer, shard] : shards_) bytes += shard->is_spilled() ? shard->bytes() : 0;
  return bytes;
}

void Holdings::refresh_halo(const Halo& halo, const Route& route, bool at_once) {
  Shard& shard = shard_with_room(halo.buffer, halo.margin);
  const Box stale = shard.claim_stale_halo(halo.margin);
  if (stale.empty()) return;
  await_halo(halo.buffer);
  arriving_.emplace(halo.buffer, route.start(site_, shard, shard.elements(), stale, at_once));
}

void Holdings::await_halo(BufferId buffer) {
  if (auto arriving = arriving_.extract(buffer)) arriving.mapped()();
}

void Holdings::await_halos() {
  while (!arriving_.empty()) await_halo(arriving_.begin()->first);
}

void Holdings::apply(const Allocate& allocate) {
  const auto usual = usual_room_.find({allocate.layout, allocate.element_size});
  const auto& made = shards_[allocate.buffer] = std::make_shared<Shard>(
      site_.pool, allocate.layout, site_.worker, allocate.element_size,
      usual == usual_room_.end() ? Margin::none(allocate.layout.shape.size()) : usual->second);
  if (allocate.zeroed && made->bytes() > 0) site_.device.zero(made->block(), made->bytes());
}

void Holdings::apply(const Share& share) {
  std::vector<std::shared_ptr<Shard>> sources;
  sources.reserve(share.moves.size());
  for (const auto& [variable, source] : share.moves) sources.push_back(shards_.at(source));
  for (std::size_t i = 0; i < sources.size(); ++i) {
    shards_[share.moves[i].first] = std::move(sources[i]);
  }
}

void Holdings::apply(const Unshare& unshare) {
  std::shared_ptr<Shard>& held = shards_.at(unshare.variable);
  if (held.use_count() == 1) return;
  held = std::make_shared<Shard>(
      copy_shard(site_, resident(*held), held->room(), {&held->owned(), 1}));
}

}  // namespace gridloomd
