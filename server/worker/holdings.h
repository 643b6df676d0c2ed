// What one worker holds for one session.
#pragma once

#include <map>
#include <unordered_map>

#include "server/plan/plan.h"
#include "server/worker/listing.h"

namespace gridloomd {

struct LoadedModule {
  std::unique_ptr<Module> module;
  Form form;
  std::string title;
};

class Holdings {
 public:
  explicit Holdings(Site& site) : site_(site) {}

  // These two bring back one that is spilled.
  Shard& shard(BufferId buffer) { return resident(*shards_.at(buffer)); }
  // Null if there is none.
  std::shared_ptr<Shard> find(BufferId buffer) const;
  void name(BufferId buffer, std::shared_ptr<Shard> shard) { shards_[buffer] = std::move(shard); }

  void spill(BufferId buffer);
  Int spilled_bytes() const;

  // Sends for what is stale in a halo. Nothing may use or give up the halo before await_halo().
  void refresh_halo(const Halo& halo, const Route& route, bool at_once);
  void await_halo(BufferId buffer);
  void await_halos();

  void apply(const Allocate& allocate);
  void apply(const Release& release) { shards_.erase(release.buffer); }
  void apply(const ReleaseWindow& release) {
    windows.erase(release.window);
    listings.erase(release.window);
  }
  void apply(const Share& share);
  void apply(const Unshare& unshare);

  std::unordered_map<WindowId, Window> windows;
  std::unordered_map<WindowId, Listing> listings;
  std::unordered_map<ModuleId, LoadedModule> modules;

 private:
  Shard& resident(Shard& shard) const;
  // Widens the shard's room for a halo if need be.
  Shard& shard_with_room(BufferId buffer, const Margin& halo);

  Site& site_;
  std::map<BufferId, Transport::Finish> arriving_;
  std::unordered_map<BufferId, std::shared_ptr<Shard>> shards_;
  // The room that shards of a layout and element size have needed. New ones get it at once, which
  // spares a loop that makes an array in each step from widening it in each step.
  std::map<std::pair<Layout, int>, Margin> usual_room_;
};

}  // namespace gridloomd
