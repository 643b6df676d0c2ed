#include "server/front/reports.h"

namespace gridloomd {
namespace {

constexpr int max_pretend_workers = 1 << 16;

// Returns the most memory that the job takes on a worker.
Int rehearse(Cluster& cluster, const v1::Job& job, const Target& target, Explainer& explainer) {
  Session session(cluster, SessionId{}, target, {}, &explainer);
  run_job(session, job, [](v1::Reply&) {});
  return session.peak_bytes();
}

}  // namespace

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
  for (const Usage& usage : cluster.command(Describe{}).usage) {
    const Directory::Entry& entry = directory.workers[usage.worker];
    v1::ServiceStatus::Rank& rank = *status.mutable_ranks(entry.rank);
    v1::ServiceStatus::Device& device = *rank.add_devices();
    device.set_worker(usage.worker);
    device.set_kind(entry.device.kind == DeviceKind::cuda ? "cuda" : "cpu");
    device.set_name(entry.device.name);
    device.set_memory_budget(entry.budget);
    device.set_memory_used(usage.memory_used);
    device.set_bytes_sent(usage.bytes_sent);
    device.set_passes(usage.passes);
    rank.set_memory_budget(rank.memory_budget() + entry.budget);
    rank.set_memory_used(rank.memory_used() + usage.memory_used);
  }
  return status;
}

v1::Explanation explain(Cluster& cluster, const v1::ExplainRequest& request) {
  Target target = cluster.target();
  if (request.workers() != 0) target.workers = request.workers();
  if (target.workers != cluster.target().workers) target.shares.clear();
  v1::Explanation explanation;
  explanation.set_workers(target.workers);
  Explainer explainer;
  try {
    if (target.workers < 1 || target.workers > max_pretend_workers) {
      refuse(ErrorKind::invalid, "a plan takes 1 to {} workers, not {}", max_pretend_workers,
             target.workers);
    }
    explanation.set_peak_bytes(rehearse(cluster, request.job(), target, explainer));
  } catch (const Error& error) {
    to_wire(error.failure, *explanation.mutable_error());
  }
  for (const Explained& explained : explainer.entries()) {
    v1::Explanation::Entry& entry = *explanation.add_entries();
    entry.set_depth(explained.depth);
    entry.set_text(explained.text);
    entry.set_messages(explained.traffic.messages);
    entry.set_bytes(explained.traffic.bytes);
  }
  return explanation;
}

void check_job(Cluster& cluster, const v1::Job& job) {
  Explainer unread;
  rehearse(cluster, job, cluster.target(), unread);
}

}  // namespace gridloomd
