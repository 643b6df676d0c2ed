#include "server/worker/collectives.h"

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
