#include "server/worker/roster.h"

#include <algorithm>
#include <map>
#include <set>

#include "server/core/error.h"

namespace gridloomd {
namespace {

DeviceKind choose_device(const std::vector<Survey>& surveys, const Wishes& wishes) {
  const auto lacking =
      std::ranges::find_if(surveys, [](const Survey& survey) { return survey.gpus.found.empty(); });
  if (wishes.device == DeviceKind::cuda && lacking != surveys.end()) {
    refuse(ErrorKind::invalid, "--device cuda, but rank {} on {} has no GPU: {}",
           lacking - surveys.begin(), lacking->host, lacking->gpus.why_none);
  }
  return wishes.device.value_or(lacking == surveys.end() ? DeviceKind::cuda : DeviceKind::cpu);
}

// Ranks of a host that see the same GPUs share them out. With too few, they take turns on them.
std::vector<Gpu> own_gpus(const std::vector<Survey>& surveys, const std::vector<int>& neighbours,
                          int rank) {
  const std::vector<Gpu>& seen = surveys[rank].gpus.found;
  Int rivals = 0, place = 0;
  for (const int other : neighbours) {
    if (surveys[other].gpus.found[0].uuid != seen[0].uuid) continue;
    ++rivals;
    if (other < rank) ++place;
  }
  const Int count = std::ssize(seen);
  if (rivals > count) return {seen[place % count]};
  return {seen.begin() + count * place / rivals, seen.begin() + count * (place + 1) / rivals};
}

// Likewise for cores.
int own_cores(const std::vector<Survey>& surveys, const std::vector<int>& neighbours, int rank) {
  const std::vector<int>& cores = surveys[rank].cores;
  const auto rivals = std::ranges::count_if(neighbours, [&](int other) {
    return std::binary_search(surveys[other].cores.begin(), surveys[other].cores.end(), cores[0]);
  });
  return static_cast<int>(std::ssize(cores) / rivals);
}

}  // namespace

std::string_view name_of(TransportKind transport) {
  return std::array{"mpi", "mpi-staged", "mpi-cuda", "nccl"}.at(static_cast<int>(transport));
}

Roster make_roster(const std::vector<Survey>& surveys, const Wishes& wishes) {
  Roster roster{choose_device(surveys, wishes)};
  std::map<std::string, std::vector<int>> hosts;
  for (int rank = 0; rank < std::ssize(surveys); ++rank) hosts[surveys[rank].host].push_back(rank);

  for (int rank = 0; rank < std::ssize(surveys); ++rank) {
    const std::vector<int>& neighbours = hosts[surveys[rank].host];
    const bool on_gpus = roster.device == DeviceKind::cuda;
    const std::vector<Gpu> gpus =
        on_gpus ? own_gpus(surveys, neighbours, rank) : std::vector<Gpu>{};
    const int workers = wishes.workers > 0 ? wishes.workers : std::max<int>(gpus.size(), 1);
    const int threads = wishes.threads > 0
                            ? wishes.threads
                            : std::max(own_cores(surveys, neighbours, rank) / workers, 1);
    for (int local = 0; local < workers; ++local) {
      roster.seats.push_back({rank, local,
                              on_gpus ? std::optional(gpus[local % gpus.size()]) : std::nullopt,
                              threads});
    }
  }

  const auto memory_of = [&](const Seat& seat) {
    return seat.gpu ? seat.gpu->uuid : surveys[seat.rank].host;
  };
  std::map<std::string, int> sharers;
  std::set<std::string> as_nccl_sees_them;
  for (const Seat& seat : roster.seats) {
    ++sharers[memory_of(seat)];
    if (seat.gpu) as_nccl_sees_them.insert(seat.gpu->uuid + surveys[seat.rank].nccl_host);
  }
  for (Seat& seat : roster.seats) seat.sharers = sharers[memory_of(seat)];
  roster.gpus_are_distinct = as_nccl_sees_them.size() == roster.seats.size();
  return roster;
}

}  // namespace gridloomd
