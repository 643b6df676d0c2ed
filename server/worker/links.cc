#include "server/worker/links.h"

#include <numeric>

#include "server/worker/collectives.h"

namespace gridloomd {
namespace {

constexpr Int small_bytes = 256, large_bytes = Int{16} << 20,
              large_count = large_bytes / sizeof(Int);

std::vector<Int> message_of(int worker) {
  std::vector<Int> values(large_count);
  std::ranges::iota(values, worker * large_count);
  return values;
}

}  // namespace

double time_an_exchange(Device& device, Transport& transport, const Message& out, const Message& in,
                        int rounds) {
  auto least = std::chrono::duration<double>::max();
  for (int attempt = 0; attempt < 3; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    for (int round = 0; round < rounds; ++round) transport.exchange({&out, 1}, {&in, 1});
    device.synchronize();
    least = std::min<decltype(least)>(least, (std::chrono::steady_clock::now() - start) / rounds);
  }
  return least.count();
}

std::optional<Link> measure_link(Site& site, Transport& transport, bool& is_intact) {
  is_intact = true;
  if (site.workers == 1) return std::nullopt;
  const Block out = uploaded(site, message_of(site.worker)), in = site.pool.take(large_bytes);
  const auto measure = [&](int peer) {
    const auto time = [&](Int bytes, int rounds) {
      return time_an_exchange(site.device, transport, {peer, out.get(), bytes},
                              {peer, in.get(), bytes}, rounds);
    };
    const Link link{peer, time(small_bytes, 16), double(large_bytes) / time(large_bytes, 1)};
    is_intact &= downloaded(site, in.get(), large_count) == message_of(peer);
    return link;
  };

  // A worker takes one link at a time: those from even workers first.
  const int next = (site.worker + 1) % site.workers,
            previous = (site.worker + site.workers - 1) % site.workers;
  std::optional<Link> own;
  if (site.worker % 2 == 0) own = measure(next);
  if (site.worker % 2 == 1 || site.workers > 2) measure(previous);
  if (site.worker % 2 == 1 && site.workers > 2) own = measure(next);
  return own;
}

}  // namespace gridloomd
