// One worker's part of a buffer: its box and its halo.
//
// All workers run the same plan, so each can tell without asking which copies of its elements, here
// or elsewhere, are out of date. A worker whose box is empty keeps that record too.
#pragma once

#include <optional>

#include "server/device/host_memory.h"
#include "server/device/strided.h"
#include "server/store/pool.h"

namespace gridloomd {

// The state of a buffer when a copy was taken. No two shards of a worker ever have the same.
struct Version {
  std::uint64_t shard = 0, writes = 0;

  bool operator==(const Version&) const = default;
};

class Shard {
 public:
  Shard(Pool& pool, const Layout& layout, int worker, int element_size, const Margin& room);

  const Layout& layout() const { return layout_; }
  int element_size() const { return element_size_; }
  const Box& owned() const { return owned_; }
  const Margin& room() const { return room_; }
  Int bytes() const { return frame_.bytes; }
  char* block() const { return block_.get(); }
  Strided elements() const { return Strided::of(block_.get(), frame_); }

  // A shard of the same layout, with nothing in it yet.
  Shard sibling(Pool& pool, const Margin& room) const;
  // Takes over a sibling's memory, which holds this one's box by now, but not its halo.
  void adopt(Shard sibling);

  // Moves its memory to the host, and back. In between it has no elements to give.
  void spill(Device& device);
  void restore(Device& device, Pool& pool);
  bool is_spilled() const { return spilled_ != nullptr; }

  Version version() const { return {id_, writes_}; }
  void note_write(const Box& box);
  // A box around all that has changed since.
  Box changed_since(const Version& version) const;

  // A box around what a halo of this width lacks. The caller then brings that up to date.
  Box claim_stale_halo(const Margin& halo);

 private:
  Layout layout_;
  int worker_, element_size_;
  Box owned_;
  Margin room_;
  Frame frame_;
  Block block_;
  HostMemory spilled_;

  std::uint64_t id_, writes_ = 0;
  std::array<Box, 4> recent_writes_;  // a ring
  Margin valid_halo_;
  Version halo_version_;
};

}  // namespace gridloomd
