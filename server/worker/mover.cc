#include "server/worker/mover.h"

#include <map>

namespace gridloomd {
namespace {

// Large transfers go in rounds, so that packing needs little memory.
constexpr Int round_bytes = Int{16} << 20;
constexpr Int least_message_bytes = Int{1} << 20;
constexpr Int part_alignment = 16;

// One side of a transfer: the messages to or from each peer, cut into rounds.
// Both ends cut alike, because they list the same parts in the same order.
class Mailbag {
 public:
  Mailbag(int element_size, Int message_bytes)
      : element_size_(element_size), message_bytes_(message_bytes) {}

  void add(int peer, const Strided& place, const Box& points) {
    const Chunks chunks(points, message_bytes_ / element_size_);
    for (Int i = 0; i < chunks.size(); ++i) {
      const Frame frame = Frame::dense(chunks[i], element_size_);
      std::vector<Letter>& letters = letters_[peer];
      if (letters.empty() || letters.back().bytes + frame.bytes > message_bytes_) {
        letters.emplace_back();
      }
      letters.back().parts.push_back({place, frame, letters.back().bytes});
      letters.back().bytes += round_up(frame.bytes, part_alignment);
      rounds_ = std::max(rounds_, letters.size());
    }
  }

  std::size_t rounds() const { return rounds_; }

  struct Round {
    Block block;
    std::vector<Message> messages;
    std::vector<BoxCopy> copies;  // that pack or unpack them
  };

  Round round(std::size_t index, Pool& pool, bool outgoing) const {
    Int bytes = 0;
    for (const auto& [peer, letters] : letters_) {
      if (index < letters.size()) bytes += letters[index].bytes;
    }
    Round round{pool.take(bytes)};
    char* data = round.block.get();
    for (const auto& [peer, letters] : letters_) {
      if (index >= letters.size()) continue;
      for (const Part& part : letters[index].parts) {
        const Strided packed = Strided::of(data + part.offset, part.frame);
        add_copy(round.copies, outgoing ? packed : part.place, outgoing ? part.place : packed,
                 part.frame.box, element_size_);
      }
      round.messages.push_back({peer, data, letters[index].bytes});
      data += letters[index].bytes;
    }
    return round;
  }

 private:
  struct Part {
    Strided place;
    Frame frame;
    Int offset;
  };
  struct Letter {
    std::vector<Part> parts;
    Int bytes = 0;
  };

  int element_size_;
  Int message_bytes_;
  std::map<int, std::vector<Letter>> letters_;
  std::size_t rounds_ = 0;
};

}  // namespace

Route::Route(const Need& need, const Layout& layout, Direction direction, const Site& site)
    : view_(need.view),
      box_(need.box_of(site.worker)),
      direction_(direction),
      transfers_(need.transfers(layout, direction, site.worker, site.workers)) {}

Transport::Finish Route::start(Site& site, const Shard& shard, const Strided& window,
                               const Box& only, bool at_once) const {
  return start_transfers(site, transfers_, direction_, shard.elements().viewed(view_), window,
                         view_.preimage(only), shard.element_size(), at_once);
}

Transport::Finish start_transfers(Site& site, const Transfers& transfers, Direction direction,
                                  const Strided& own, const Strided& window, const Box& chosen,
                                  int element_size, bool at_once) {
  Transport::Finish finish = [] {};
  if (chosen.empty()) return finish;
  const bool gathers = direction == Direction::gather;
  const Int message_bytes = std::max(round_bytes / site.workers, least_message_bytes);
  Mailbag at_window(element_size, message_bytes), at_shard = at_window;

  std::vector<BoxCopy> local;
  for (const auto& [peer, points, shift] : transfers.wanted) {
    const Strided place = window.shifted(shift);
    if (peer != site.worker) {
      at_window.add(peer, place, intersection(points, chosen));
    } else if (place.origin != own.origin || place.strides != own.strides) {
      add_copy(local, gathers ? place : own, gathers ? own : place, intersection(points, chosen),
               element_size);
    }
  }
  for (const auto& [peer, points, shift] : transfers.held) {
    at_shard.add(peer, own, intersection(points, chosen));
  }
  site.device.copy(local);

  for (std::size_t i = 0; i < std::max(at_window.rounds(), at_shard.rounds()); ++i) {
    std::exchange(finish, {})();
    const auto rounds = std::make_shared<std::pair<Mailbag::Round, Mailbag::Round>>(
        (gathers ? at_shard : at_window).round(i, site.pool, true),
        (gathers ? at_window : at_shard).round(i, site.pool, false));
    const auto& [out, in] = *rounds;
    site.device.copy(out.copies);
    finish = [&site, rounds, land = site.transport.start(out.messages, in.messages, at_once)] {
      land();
      site.device.copy(rounds->second.copies);
    };
  }
  return finish;
}

Window::Window(Pool& pool, const Box& box, const View& view, int element_size)
    : block(pool.take(box.volume() * element_size)),
      elements(dense(block.get(), box, view, element_size)) {}

Strided Window::dense(const char* block, const Box& box, const View& view, int element_size) {
  Strided elements = Strided::of(block, Frame::dense(box, element_size));
  for (int axis = 0; axis < box.axes(); ++axis) {
    if (view.axes[axis].source == ViewAxis::repeats) elements.strides[axis] = 0;
  }
  return elements;
}

void copy(Site& site, const Strided& to, const Strided& from, const Box& points, int element_size) {
  std::vector<BoxCopy> copies;
  add_copy(copies, to, from, points, element_size);
  site.device.copy(copies);
}

void gather_rows(Site& site, char* to, const Strided& from, const Box& row, int element_size,
                 const char* positions, Int count) {
  if (count == 0 || row.empty()) return;
  // A copy of two rows shows which units suit them all. Gaps between them keep them apart.
  Box two = row;
  two.high[0] = 2;
  Strided packed = Strided::of(to, Frame::dense(two, element_size));
  const Int row_bytes = std::exchange(packed.strides[0], 17 * packed.strides[0]);
  std::vector<BoxCopy> copies;
  add_copy(copies, packed, from, two, element_size);
  copies[0].count[0] = count;
  copies[0].to_stride[0] = row_bytes;
  copies[0].positions = reinterpret_cast<const Int*>(positions);
  site.device.copy(copies);
}

Shard copy_shard(Site& site, const Shard& shard, const Margin& room, std::span<const Box> boxes) {
  Shard sibling = shard.sibling(site.pool, room);
  std::vector<BoxCopy> copies;
  for (const Box& box : boxes) {
    add_copy(copies, sibling.elements(), shard.elements(), box, shard.element_size());
  }
  site.device.copy(copies);
  return sibling;
}

}  // namespace gridloomd
