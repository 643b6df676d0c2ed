#include "server/wire/status.h"

#include "server/coordinator/diagnosis.h"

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

v1::Diagnosis diagnosis_of(Cluster& cluster, const std::filesystem::path& state_directory) {
  const std::vector<Examination> workers = examine(cluster, state_directory);
  v1::Diagnosis diagnosis;
  for (const Check& check : diagnose(cluster.directory(), workers)) {
    v1::Diagnosis::Check& wire = *diagnosis.add_checks();
    wire.set_name(check.name);
    wire.set_verdict(std::array{"ok", "warning", "failed"}.at(static_cast<int>(check.verdict)));
    wire.set_found(check.found);
    wire.set_remedy(check.remedy);
  }
  for (const Examination& worker : workers) {
    if (!worker.link) continue;
    v1::Diagnosis::Link& wire = *diagnosis.add_links();
    wire.set_worker(worker.worker);
    wire.set_peer(worker.link->peer);
    wire.set_latency(worker.link->latency);
    wire.set_bandwidth(worker.link->bandwidth);
  }
  return diagnosis;
}

}  // namespace gridloomd
