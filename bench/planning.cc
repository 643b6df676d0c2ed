// Plans a job file for pretend workers, as the coordinator and a rank would, and prints the costs.
//
// usage: bench_planning WORKERS JOB.yaml [NAME=VALUE...]
#include <spdlog/spdlog.h>

#include <ctime>

#include "job_file.h"
#include "proto/user_dirs.h"
#include "server/jobs/rehearsal.h"
#include "server/transport/encoding.h"

using namespace gridloomd;

namespace {

// Of this thread's CPU time, so that neither compilers nor other programs count.
double least_seconds(const std::function<void()>& action) {
  const auto now = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return double(time.tv_sec) + 1e-9 * double(time.tv_nsec);
  };
  double least = 1e9;
  for (int attempt = 0; attempt < 20; ++attempt) {
    const double start = now();
    action();
    least = std::min(least, now() - start);
  }
  return least;
}

struct Broadcast : Audience {
  void add(const Plan& plan, const Planner&) override { plans.push_back(encode(plan)); }
  std::vector<std::string> plans;
};

// Derives a worker's transfers, as server/worker/fields.cc does. Returns the bytes that they take.
std::size_t derive(const std::vector<std::string>& plans, int worker, int workers) {
  std::map<BufferId, Layout> layouts;
  std::size_t count = 0;
  const auto route = [&](const Need& need) {
    const Transfers found =
        need.transfers(layouts.at(need.view.buffer), Direction::gather, worker, workers);
    count += found.wanted.size() + found.held.size();
  };
  const Overloaded follow{[&](const Allocate& made) { layouts[made.buffer] = made.layout; },
                          [&](const Share& share) {
                            for (const auto& [variable, source] : share.moves)
                              layouts[variable] = layouts.at(source);
                          },
                          [&](const Pass& pass) {
                            for (const Halo& halo : pass.halos)
                              route(Need::halo(halo.buffer, layouts.at(halo.buffer), halo.margin));
                            for (const Binding& binding : pass.bindings) {
                              if (binding.access == Access::staged) route(pass.need_of(binding));
                            }
                          },
                          [](const auto&) {}};
  for (const std::string& plan : plans) {
    for (const Instruction& instruction : decode<Plan>(plan)) std::visit(follow, instruction);
  }
  return count * sizeof(Transfer);
}

// One with neighbours on all sides, if there is any: the middle of the first array's grid.
int inner_worker(const std::vector<std::string>& plans, int workers) {
  for (const std::string& plan : plans) {
    for (const Instruction& instruction : decode<Plan>(plan)) {
      const auto* made = std::get_if<Allocate>(&instruction);
      if (made == nullptr) continue;
      Box middle = Box::of(made->layout.shape);
      for (int axis = 0; axis < middle.axes(); ++axis) middle.low[axis] = middle.high[axis] / 2;
      return made->layout.holders(middle, workers).at(0);
    }
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3) throw std::runtime_error("usage: bench_planning WORKERS JOB.yaml [NAME=VALUE...]");
  const v1::Job job = gridloom::cli::read_job_file(argv[2], {argv + 3, argv + argc});
  spdlog::set_level(spdlog::level::err);
  const World world;
  Daemon daemon(world, {.wishes = {.device = DeviceKind::cpu, .threads = 1},
                        .cache_directory = gridloom::default_cache_dir()});
  Cluster cluster(daemon, 0, gridloom::default_state_dir());
  Target target = cluster.target();
  target.workers = std::stoi(argv[1]);

  // A job is planned when it is submitted, and again when it runs.
  Broadcast sent;
  const double coordinator = least_seconds([&] {
    check_job(cluster, target, cluster.ledger().budget(), job);
    rehearse(cluster, target, job, sent = {});
  });
  const int worker = inner_worker(sent.plans, target.workers);
  std::size_t plan_bytes = 0, transfer_bytes = 0;
  const double rank =
      least_seconds([&] { transfer_bytes = derive(sent.plans, worker, target.workers); });
  for (const std::string& plan : sent.plans) plan_bytes += plan.size();
  fmt::print(R"({{"coordinator": {}, "rank": {}, "plan_bytes": {}, "transfer_bytes": {}}})"
             "\n",
             coordinator, rank, plan_bytes, transfer_bytes);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
