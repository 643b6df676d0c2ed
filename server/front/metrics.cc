#include "server/front/metrics.h"

#include <prometheus/exposer.h>
#include <prometheus/metric_family.h>
#include <spdlog/spdlog.h>

#include "server/front/service.h"
#include "server/jobs/scheduler.h"

namespace gridloomd {
namespace {

using Labels = std::vector<prometheus::ClientMetric::Label>;

// One scrape's answer.
class Page {
 public:
  // Its samples follow. By Prometheus's convention, the name says whether it is a counter.
  Page& family(const std::string& name, const char* help) {
    using enum prometheus::MetricType;
    families.push_back({"gridloom_" + name, help, name.ends_with("_total") ? Counter : Gauge});
    return *this;
  }
  void sample(auto value, Labels labels = {}) {
    families.back().metric.push_back({std::move(labels), {double(value)}, {double(value)}});
  }

  std::vector<prometheus::MetricFamily> families;
};

void add_jobs(Page& page, const Census& census) {
  const auto by_state = [&](const std::map<std::string, Int>& counts) {
    for (const auto& [state, count] : counts) page.sample(count, {{"state", state}});
  };
  page.family("jobs", "Submitted jobs that have not ended.");
  by_state(census.live);
  page.family("jobs_ended_total", "Submitted jobs that have ended.");
  by_state(census.ended);
  page.family("queue_wait_seconds", "The age of the oldest queued job, or 0.")
      .sample(census.longest_wait);
}

void add_workers(Page& page, const Directory& directory, const std::vector<Usage>& usages) {
  const auto each = [&](const char* name, const char* help, const auto& value_of) {
    page.family(name, help);
    for (const Usage& usage : usages) {
      const Directory::Entry& entry = directory.workers[usage.worker];
      page.sample(std::invoke(value_of, usage), {{"host", directory.ranks[entry.rank].host},
                                                 {"rank", std::to_string(entry.rank)},
                                                 {"worker", std::to_string(usage.worker)},
                                                 {"device", entry.device.name}});
    }
  };
  each("memory_budget_bytes", "The device memory that a worker may use.",
       [&](const Usage& usage) { return directory.workers[usage.worker].budget; });
  each("memory_used_bytes", "The device memory that a worker uses.", &Usage::memory_used);
  each("memory_spilled_bytes", "Idle arrays in the host's memory.", &Usage::memory_spilled);
  each("sent_bytes_total", "What a worker has sent to others.", &Usage::bytes_sent);
  each("input_output_bytes_total", "Files, uploads and downloads.", &Usage::bytes_in_and_out);
  each("passes_total", "Passes over memory. Fused launches count once.", &Usage::passes);
}

class Metrics final : public prometheus::Collectable {
 public:
  Metrics(Cluster& cluster, const Scheduler& scheduler, const Service& service)
      : cluster_(cluster), scheduler_(scheduler), service_(service) {}

  std::vector<prometheus::MetricFamily> Collect() const override {
    Page page;
    page.family("info", "Always 1.")
        .sample(1, {{"version", GRIDLOOM_VERSION},
                    {"transport", std::string(name_of(cluster_.directory().transport))}});
    page.family("sessions", "Connected clients.").sample(service_.sessions());
    add_jobs(page, scheduler_.census());
    add_workers(page, cluster_.directory(), cluster_.usage());
    const DiskCache& cache = cluster_.compiler().cache();
    page.family("kernel_cache_hits_total", "Compiled code that rank 0 has found on disk.")
        .sample(cache.hits());
    page.family("kernel_cache_misses_total", "Runs of rank 0's compiler.").sample(cache.misses());
    return std::move(page.families);
  }

 private:
  Cluster& cluster_;
  const Scheduler& scheduler_;
  const Service& service_;
};

struct Endpoint {
  std::shared_ptr<Metrics> metrics;
  prometheus::Exposer exposer;
};

}  // namespace

std::shared_ptr<void> serve_metrics(const std::string& address, Cluster& cluster,
                                    const Scheduler& scheduler, const Service& service) try {
  const std::shared_ptr<Endpoint> endpoint(new Endpoint{
      std::make_shared<Metrics>(cluster, scheduler, service), prometheus::Exposer(address)});
  endpoint->exposer.RegisterCollectable(endpoint->metrics);
  spdlog::info("metrics are at http://{}:{}/metrics", address.substr(0, address.rfind(':')),
               endpoint->exposer.GetListeningPorts().at(0));
  return endpoint;
} catch (const std::runtime_error&) {
  refuse(ErrorKind::invalid,
         "cannot serve metrics on {}; give --metrics an address of this host, and a free port",
         address);
}

}  // namespace gridloomd
