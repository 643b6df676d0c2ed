#include "server/jobs/rehearsal.h"

#include <cmath>

#include "server/jobs/job_run.h"
#include "server/plan/explain.h"

namespace gridloomd {
namespace {

constexpr int max_pretend_workers = 1 << 16;
constexpr Int boundless_budget = Int{1} << 62;

Int rehearse(Cluster& cluster, const Target& target, Ledger& ledger, Audience& audience,
             const v1::Job& job, const v1::Checkpoint& start) {
  Session session(cluster, {{}, "this job", target, ledger, {}, &audience});
  JobRun(session, job, start, "/", {}).run();
  return session.account().peak();
}

Speeds speeds_of(const v1::Speeds& stated, Speeds speeds) {
  const auto take = [](const char* name, double value, double& place) {
    if (value != 0 && !(value >= 1e-15 && value <= 1e15))
      refuse(ErrorKind::invalid, "a {} is from 1e-15 to 1e15, not {}", name, value);
    if (value != 0) place = value;
  };
  take("latency", stated.latency(), speeds.latency);
  take("bandwidth", stated.bandwidth(), speeds.bandwidth);
  take("worker's speed", stated.worker(), speeds.worker);
  return speeds;
}

Target with_workers(Target target, int workers) {
  if (workers < 1 || workers > max_pretend_workers)
    refuse(ErrorKind::invalid, "a plan takes 1 to {} workers, not {}", max_pretend_workers,
           workers);
  if (std::exchange(target.workers, workers) != workers) target.shares.clear();
  return target;
}

double time_alone(Cluster& cluster, const v1::Job& job, const Speeds& speeds) {
  Target target = with_workers(cluster.target(), 1);
  target.ignores_weights = true;
  Explainer explainer(speeds);
  rehearse(cluster, target, job, explainer);
  return explainer.total(&Explained::kernels);
}

void to_wire(const Explained& explained, v1::Explanation::Entry& entry) {
  const auto count = [](double value) { return std::llround(std::min(value, 9e18)); };
  entry.set_depth(explained.depth);
  entry.set_text(explained.text);
  entry.set_messages(count(explained.traffic.messages));
  entry.set_bytes(count(explained.traffic.bytes));
  entry.set_worker_messages(count(explained.traffic.worker_messages));
  entry.set_worker_bytes(count(explained.traffic.worker_bytes));
  entry.set_seconds(explained.kernels + explained.exchange);
}

}  // namespace

Int check_job(Cluster& cluster, const Target& target, Int budget, const v1::Job& job,
              const v1::Checkpoint& start) {
  Ledger ledger(budget, cluster.ledger().host_budget());
  Audience nobody;
  return std::min(rehearse(cluster, target, ledger, nobody, job, start), budget);
}

Int rehearse(Cluster& cluster, const Target& target, const v1::Job& job, Audience& audience) {
  Ledger ledger(boundless_budget, 0);
  return rehearse(cluster, target, ledger, audience, job, {});
}

v1::Explanation explain(Cluster& cluster, const v1::ExplainRequest& request) {
  v1::Explanation explanation;
  try {
    const int own = cluster.target().workers,
              workers = request.workers() != 0 ? request.workers() : own;
    const Speeds speeds = speeds_of(
        request.speeds(), workers == own ? Speeds{cluster.directory().latency} : Speeds{});
    Target target = with_workers(cluster.target(), workers);
    target.latency = Target().latency + speeds.latency;
    Explainer explainer(speeds);
    explanation.set_workers(workers);
    explanation.set_peak_bytes(rehearse(cluster, target, request.job(), explainer));
    for (const Explained& explained : explainer.entries())
      to_wire(explained, *explanation.add_entries());

    v1::Explanation::Prediction& prediction = *explanation.mutable_prediction();
    prediction.mutable_speeds()->set_latency(speeds.latency);
    prediction.mutable_speeds()->set_bandwidth(speeds.bandwidth);
    prediction.mutable_speeds()->set_worker(speeds.worker);
    prediction.set_kernels(explainer.total(&Explained::kernels));
    prediction.set_exchange(explainer.total(&Explained::exchange));
    const double spent = workers * (prediction.kernels() + prediction.exchange());
    prediction.set_efficiency(
        workers == 1 || spent == 0 ? 1 : time_alone(cluster, request.job(), speeds) / spent);
  } catch (const Error& error) {
    to_wire(error.failure, *explanation.mutable_error());
  }
  return explanation;
}

}  // namespace gridloomd
