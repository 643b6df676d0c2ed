#include "server/worker/collectives.h"

#include <algorithm>
#include <ranges>

namespace gridloomd {
namespace {

constexpr Int round_bytes = Int{256} << 20, least_message_bytes = Int{1} << 20;

}  // namespace

Block uploaded(Site& site, std::span<const Int> values) {
  Block block = site.pool.take(Int(values.size_bytes()));
  if (block)
    site.device.transfer(block.get(), reinterpret_cast<const char*>(values.data()),
                         Int(values.size_bytes()));
  return block;
}

std::vector<Int> downloaded(Site& site, const char* data, Int count) {
  std::vector<Int> values(count);
  if (count > 0)
    site.device.transfer(reinterpret_cast<char*>(values.data()), data, count * Int{sizeof(Int)});
  return values;
}

Merger::Merger(Site& site, Int bytes)
    : site_(site),
      bytes_(bytes),
      meetings_(meetings_of(site.worker, site.workers, bytes)),
      slots_(site.pool.take(bytes * (meetings_.empty() ? site.workers : 4))) {}

void Merger::merge(const Fold& fold) const {
  if (meetings_.empty()) {
    site_.transport.all_gather(slots_.get(), bytes_);
    return fold(slots_.get(), site_.workers, nullptr);
  }
  for (std::size_t i = 0; i < meetings_.size(); ++i) {
    const Meeting& meeting = meetings_[i];
    std::vector<Message> sends;
    sends.reserve(meeting.to.size());
    for (const int peer : meeting.to) sends.push_back({peer, slot(i), bytes_});
    const Message other{meeting.from, pair(i) + (meeting.is_first ? bytes_ : 0), bytes_};
    site_.transport.exchange(sends, {&other, 1});
    fold(pair(i), 2, i + 1 < meetings_.size() ? slot(i + 1) : nullptr);
  }
}

std::vector<Int> sum_of_all(Site& site, std::vector<Int> values) {
  const Int length = std::ssize(values), bytes = length * Int{sizeof(Int)};
  const auto put = [&](char* place) {
    site.device.transfer(place, reinterpret_cast<const char*>(values.data()), bytes);
  };
  const Merger merger(site, bytes);
  put(merger.own());
  merger.merge([&](const char* slots, int count, char* merged) {
    const std::vector<Int> all = downloaded(site, slots, count * length);
    std::ranges::fill(values, 0);
    for (Int first = 0; first < count * length; first += length)
      std::ranges::transform(values, all | std::views::drop(first), values.begin(), std::plus());
    if (merged != nullptr) put(merged);
  });
  return values;
}

std::vector<Int> all_gather(Site& site, Int own) {
  const Block slots = uploaded(site, std::vector<Int>(site.workers, own));
  site.transport.all_gather(slots.get(), sizeof own);
  return downloaded(site, slots.get(), site.workers);
}

std::vector<Int> all_to_all(Site& site, const std::vector<Int>& values, int width) {
  const std::vector<Int> counts(site.workers, width);
  const Block out = uploaded(site, values),
              in = site.pool.take(std::ssize(values) * Int{sizeof(Int)});
  exchange(site, Runs::packed(out.get(), counts), Runs::packed(in.get(), counts), sizeof(Int));
  return downloaded(site, in.get(), std::ssize(values));
}

Runs Runs::packed(char* data, const std::vector<Int>& counts) {
  Runs runs{data};
  for (const Int count : counts) runs.add(runs.end(), count);
  return runs;
}

void Runs::add(Int start, Int count) {
  starts.push_back(start);
  counts.push_back(count);
}

void exchange(Site& site, const Runs& out, const Runs& in, Int element_size) {
  const auto run = [&](const Runs& runs, int peer) {
    return Message{peer, runs.data + runs.starts[peer] * element_size,
                   runs.counts[peer] * element_size};
  };
  const Message from = run(out, site.worker), to = run(in, site.worker);
  copy(site, {std::uintptr_t(to.data), {1}}, {std::uintptr_t(from.data), {1}},
       Box::of({from.bytes}), 1);

  const Int most = std::max(round_bytes / site.workers, least_message_bytes);
  for (Int done = 0;; done += most) {
    const auto parts = [&](const Runs& runs) {
      std::vector<Message> messages;
      for (int peer = 0; peer < site.workers; ++peer) {
        const Message all = run(runs, peer);
        if (peer != site.worker && all.bytes > done)
          messages.push_back({peer, all.data + done, std::min(all.bytes - done, most)});
      }
      return messages;
    };
    const std::vector<Message> sends = parts(out), receives = parts(in);
    if (sends.empty() && receives.empty()) return;
    site.transport.exchange(sends, receives);
  }
}

}  // namespace gridloomd
