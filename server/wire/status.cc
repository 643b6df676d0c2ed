#include "server/wire/status.h"

namespace gridloomd {

v1::ServiceStatus status_of(Cluster& cluster) {
  const Directory& directory = cluster.directory();
  v1::ServiceStatus status;
  status.set_version(GRIDLOOM_VERSION);
  status.set_transport(std::string(name_of(directory.transport)));
  for (const Survey& survey : directory.ranks) {
    v1::ServiceStatus::Rank& rank = *status.add_ranks();
    rank.set_rank(status.ranks_size() - 1);
    rank.set_host(survey.host);
    rank.set_pid(survey.pid);
  }
  for (const Usage& usage : cluster.usage()) {
    const Directory::Entry& entry = directory.workers[usage.worker];
    v1::ServiceStatus::Rank& rank = *status.mutable_ranks(entry.rank);
    v1::ServiceStatus::Device& device = *rank.add_devices();
    device.set_worker(usage.worker);
    device.set_kind(entry.device.kind == DeviceKind::cuda ? "cuda" : "cpu");
    device.set_name(entry.device.name);
    device.set_memory_budget(entry.budget);
    device.set_memory_used(usage.memory_used);
    device.set_memory_spilled(usage.memory_spilled);
    device.set_bytes_sent(usage.bytes_sent);
    device.set_passes(usage.passes);
    rank.set_memory_budget(rank.memory_budget() + entry.budget);
    rank.set_memory_used(rank.memory_used() + usage.memory_used);
  }
  return status;
}

}  // namespace gridloomd
