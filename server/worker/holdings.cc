#include "server/worker/holdings.h"

namespace gridloomd {
namespace {

constexpr std::size_t remembered_layouts = 64;

}  // namespace

Shard& Holdings::shard_with_room(BufferId buffer, const Margin& halo) {
  Shard& found = shard(buffer);
  if (found.room().covers(halo)) return found;
  found.adopt(copy_shard(site_, found, found.room().widened(halo), {&found.owned(), 1}));
  site_.pool.trim();  // nothing will ask for the narrower size again
  if (usual_room_.size() == remembered_layouts) usual_room_.clear();
  usual_room_.insert_or_assign(found.layout(), found.room());
  return found;
}

void Holdings::apply(const Allocate& allocate) {
  const auto usual = usual_room_.find(allocate.layout);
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
  held = std::make_shared<Shard>(copy_shard(site_, *held, held->room(), {&held->owned(), 1}));
}

}  // namespace gridloomd
