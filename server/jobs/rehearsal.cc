#include "server/jobs/rehearsal.h"

#include "server/jobs/job_run.h"

namespace gridloomd {
namespace {

constexpr int max_pretend_workers = 1 << 16;
constexpr Int boundless_budget = Int{1} << 62;

Int rehearse(Cluster& cluster, const Target& target, Ledger& ledger, Explainer& explainer,
             const v1::Job& job, const v1::Checkpoint& start) {
  Session session(cluster, {{}, "this job", target, ledger, {}, &explainer});
  JobRun(session, job, start, "/", {}).run();
  return session.account().peak();
}

}  // namespace

Int check_job(Cluster& cluster, const Target& target, Int budget, const v1::Job& job,
              const v1::Checkpoint& start) {
  Ledger ledger(budget, cluster.ledger().host_budget());
  Explainer unread;
  return std::min(rehearse(cluster, target, ledger, unread, job, start), budget);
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
    Ledger ledger(boundless_budget, 0);
    explanation.set_peak_bytes(rehearse(cluster, target, ledger, explainer, request.job(), {}));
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

}  // namespace gridloomd
