#include "server/plan/traffic.h"

#include <bit>
#include <set>

#include "server/plan/merging.h"

namespace gridloomd {
namespace {

constexpr std::size_t most_transfers = 1'000'000;
// A prime above any number of workers, so its multiples come to each once, in no regular order.
constexpr Int scramble = 1'000'003;

struct Side {
  double peers = 0, bytes = 0;
};

Side side_of(const std::vector<Transfer>& parts, int worker, int element_size) {
  std::set<int> peers;
  double bytes = 0;
  for (const Transfer& part : parts) {
    if (part.peer == worker) continue;
    peers.insert(part.peer);
    bytes += double(part.points.volume()) * element_size;
  }
  return {double(peers.size()), bytes};
}

double doublings(int workers) { return std::bit_width(static_cast<unsigned>(workers - 1)); }

}  // namespace

Traffic Traffic::of_each(int workers, double messages, double bytes, double rounds) {
  if (workers == 1) return {};
  return {workers * messages, workers * bytes, messages, bytes, rounds};
}

Traffic Traffic::of(const Need& need, const Layout& layout, int element_size, Direction direction,
                    int workers) {
  Traffic traffic;
  int visited = 0;
  for (std::size_t transfers = 0; visited < workers && transfers < most_transfers; ++visited) {
    const auto worker = static_cast<int>(visited * scramble % workers);
    const Transfers own = need.transfers(layout, direction, worker, workers);
    transfers += own.wanted.size() + own.held.size();
    const Side wanted = side_of(own.wanted, worker, element_size),
               held = side_of(own.held, worker, element_size);
    traffic.messages += wanted.peers;
    traffic.bytes += wanted.bytes;
    traffic.worker_messages = std::max({traffic.worker_messages, wanted.peers, held.peers});
    traffic.worker_bytes = std::max({traffic.worker_bytes, wanted.bytes, held.bytes});
  }
  traffic.messages *= double(workers) / visited;
  traffic.bytes *= double(workers) / visited;
  traffic.rounds = traffic.worker_messages > 0 ? 1 : 0;
  return traffic;
}

Traffic Traffic::to_gather(Int bytes, int workers) {
  return of_each(workers, doublings(workers), double(bytes) * (workers - 1), doublings(workers));
}

Traffic Traffic::to_merge(Int bytes, int workers) {
  const auto meetings = double(meetings_of(0, workers, bytes).size());
  return meetings == 0 ? to_gather(bytes, workers)
                       : of_each(workers, meetings, meetings * double(bytes), meetings);
}

// The workers first tell each other how much will come.
Traffic Traffic::to_deal(double bytes, int workers, Int rounds) {
  return of_each(workers, 2 * double(rounds) * (workers - 1), bytes / workers * (workers - 1),
                 2 * double(rounds));
}

}  // namespace gridloomd
