#include "server/worker/daemon.h"

#include <sched.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "server/core/log.h"
#include "server/transport/encoding.h"
#include "server/transport/transports.h"
#include "server/worker/gpu_compiler.h"

namespace gridloomd {
namespace {

template <class T>
std::vector<T> all_gather(const World& world, const T& mine) {
  std::vector<T> all;
  for (std::string& bytes : world.all_gather(encode(mine)))
    all.push_back(decode<T>(std::move(bytes)));
  return all;
}

Survey survey(const World& world, const Wishes& wishes) {
  Survey found{.pid = getpid()};
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  found.host = host.data();
  cpu_set_t allowed;
  invariant(sched_getaffinity(0, sizeof allowed, &allowed) == 0, "the CPU affinity is unknown");
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &allowed)) found.cores.push_back(core);
  }
  if (found.cores.size() == 1 && sysconf(_SC_NPROCESSORS_ONLN) > 1) {
    spdlog::warn(
        "rank {} is pinned to one core, which its workers, compilers and network threads "
        "must share; pass --bind-to none to mpirun, or more --cpus-per-task to srun",
        world.rank());
  }
  if (wishes.device != DeviceKind::cpu) found.gpus = find_gpus();
  if (const char* id = std::getenv("NCCL_HOSTID")) found.nccl_host = id;
  return found;
}

// Leaves room for the daemon itself, for messages, and for CUDA and NCCL.
Int default_budget(const DeviceInfo& device, int sharers) {
  const Int share = device.memory / sharers;
  if (device.kind == DeviceKind::cpu) return share / 10 * 8;
  return std::max(share / 100 * 96 - (Int{1} << 30), share / 2);
}

TransportKind choose_transport(const World& world, const Roster& roster,
                               const DaemonOptions& options) {
  const Wishes& wishes = options.wishes;
  if (roster.device == DeviceKind::cpu) {
    if (wishes.transport == TransportKind::mpi_staged) return TransportKind::mpi_staged;
    if (wishes.transport.value_or(TransportKind::mpi) == TransportKind::mpi)
      return TransportKind::mpi;
    refuse(ErrorKind::invalid, "--transport {} needs GPUs", name_of(*wishes.transport));
  }
  const bool is_on_mpi_gpu = std::ranges::all_of(roster.seats, [&](const Seat& seat) {
    return seat.rank != world.rank() || seat.gpu->ordinal == options.mpi_gpu;
  });
  const std::vector<bool> aware = all_gather(world, World::is_cuda_aware() && is_on_mpi_gpu);
  const bool all_aware = !std::ranges::contains(aware, false);
  if (wishes.transport == TransportKind::mpi_cuda && !all_aware) {
    refuse(ErrorKind::invalid, "--transport mpi-cuda needs a CUDA-aware MPI, and one GPU per rank");
  }
  if (wishes.transport == TransportKind::nccl && !roster.gpus_are_distinct) {
    refuse(ErrorKind::invalid, "--transport nccl needs a GPU for each worker");
  }
  if (wishes.transport && wishes.transport != TransportKind::mpi) return *wishes.transport;
  if (!wishes.transport && roster.gpus_are_distinct && roster.seats.size() > 1) {
    return TransportKind::nccl;
  }
  return all_aware ? TransportKind::mpi_cuda : TransportKind::mpi_staged;
}

// Collective.
double measure_latency(const Worker::Parts& parts) {
  if (parts.workers == 1) return 0;
  const Allocation memory = allocate(*parts.device, Memory::device, 512);
  invariant(memory != nullptr, "the device has no memory left");
  parts.device->zero(memory.get(), 512);
  const Message out{(parts.worker + 1) % parts.workers, memory.get(), 256};
  const Message in{(parts.worker + parts.workers - 1) % parts.workers, memory.get() + 256, 256};
  return time_an_exchange(*parts.device, *parts.transport, out, in, 4);
}

// Collective. It comes first, because another build may not understand what follows.
void compare_builds(const World& world) {
  if (world.size() == 1) return;
  const std::vector<std::string> builds = world.all_gather(own_build());
  const auto other = std::adjacent_find(builds.begin(), builds.end(), std::not_equal_to());
  if (world.rank() > 0 || other == builds.end()) return;
  spdlog::error("rank {} runs another build of gridloomd; put the same file on every host",
                other - builds.begin() + 1);
}

}  // namespace

Daemon::Daemon(const World& world, const DaemonOptions& options)
    : rank_(world.rank()), patience_(options.patience), tree_(world) {
  compare_builds(world);
  directory_.ranks = all_gather(world, survey(world, options.wishes));
  const Roster roster = make_roster(directory_.ranks, options.wishes);
  watchdog_.emplace(world, tree_, directory_.ranks, patience_, roster.device == DeviceKind::cuda);
  start_workers(world, roster, options);
  if (rank_ > 0) return;
  for (int worker = 0; const Directory::Entry& entry : directory_.workers) {
    spdlog::info("worker {} is on rank {} ({}, pid {}): {}; {:.1f} GiB", worker++, entry.rank,
                 directory_.ranks[entry.rank].host, directory_.ranks[entry.rank].pid,
                 entry.device.name, double(entry.budget) / (1 << 30));
  }
  spdlog::info("transport: {}", name_of(directory_.transport));
}

void Daemon::start_workers(const World& world, const Roster& roster, const DaemonOptions& options) {
  const int count = static_cast<int>(roster.seats.size());
  std::vector<Address> addresses;
  std::vector<Worker::Parts> parts;
  std::vector<Directory::Entry> entries;
  const Int on_this_host = std::ranges::count_if(roster.seats, [&](const Seat& seat) {
    return directory_.ranks[seat.rank].host == directory_.ranks[rank_].host;
  });
  const Int spill_budget =
      roster.device == DeviceKind::cuda ? usable_host_memory() / 2 / on_this_host : 0;
  std::map<int, std::shared_ptr<Compiler>> compilers;  // by architecture
  for (int worker = 0; worker < count; ++worker) {
    const Seat& seat = roster.seats[worker];
    addresses.push_back({seat.rank, seat.local});
    if (seat.rank != rank_) continue;
    std::shared_ptr<Compiler>& compiler = compilers[seat.gpu ? seat.gpu->architecture : 0];
    if (!compiler) {
      compiler = std::make_shared<Compiler>(
          seat.gpu ? make_gpu_compiler(seat.gpu->architecture, options.compile_seconds)
                   : make_host_toolchain(options.compiler, options.compile_seconds),
          options.cache_directory);
    }
    auto device = seat.gpu ? make_cuda_device(*seat.gpu) : make_cpu_device(seat.threads);
    const Int budget = options.wishes.memory > 0 ? options.wishes.memory
                                                 : default_budget(device->info(), seat.sharers);
    entries.push_back({rank_, device->info(), budget,
                       options.wishes.spill_memory.value_or(spill_budget),
                       seat.gpu ? seat.gpu->uuid : ""});
    parts.push_back({std::move(device), nullptr, compiler, worker, count, budget});
  }
  for (const std::vector<Directory::Entry>& of_rank : all_gather(world, entries)) {
    directory_.workers.insert(directory_.workers.end(), of_rank.begin(), of_rank.end());
  }

  const TransportKind kind = directory_.transport = choose_transport(world, roster, options);
  const bool nccl = kind == TransportKind::nccl;
  const std::string id = nccl ? world.all_gather(rank_ == 0 ? make_nccl_id() : "")[0] : "";
  workers_.resize(parts.size());
  team_.emplace(static_cast<int>(parts.size())).run(static_cast<int>(parts.size()), [&](int local) {
    Worker::Parts& own = parts[local];
    own.device->make_current();
    own.transport = nccl ? make_nccl_transport(*own.device, id, own.worker, count)
                         : make_mpi_transport(*own.device, addresses, own.worker,
                                              kind == TransportKind::mpi_staged);
    const double latency = measure_latency(own);
    if (local == 0) directory_.latency = latency;
    workers_[local] = std::make_unique<Worker>(std::move(own));
  });
}

Report Daemon::command(const Command& command, std::span<char> host) {
  if (!tree_.children().empty())
    tree_.send(tree_.children(), encode(std::tie(LoggedJob::current(), command)));
  return obey_and_collect(command, host);
}

void Daemon::serve() {
  for (bool quit = false; !quit;) {
    std::string bytes = tree_.receive(tree_.parent());
    tree_.send(tree_.children(), bytes);
    const auto [job, command] = decode<std::tuple<std::string, Command>>(std::move(bytes));
    const LoggedJob logged(job);
    tree_.send({tree_.parent()}, encode(obey_and_collect(command, {})));
    quit = std::holds_alternative<Quit>(command);
  }
}

Report Daemon::obey_and_collect(const Command& command, std::span<char> host) {
  std::vector<Report> reports(workers_.size());
  team_->run(team_->size(), [&, job = LoggedJob::current()](int local) {
    const LoggedJob logged(job);
    try {
      // A compiler has a limit of its own.
      const std::shared_ptr<void> watched =
          std::holds_alternative<LoadModule>(command) ? nullptr : watchdog_->watch_this_thread();
      reports[local] = workers_[local]->obey(command, host);
    } catch (const std::exception& error) {
      die(error.what());  // the other workers would wait for this one for ever
    }
  });
  Report merged = std::move(reports[0]);
  for (std::size_t i = 1; i < reports.size(); ++i) merged.merge(std::move(reports[i]));
  if (merged.failure && rank_ > 0) {
    merged.failure->message = fmt::format("on rank {} ({}): {}", rank_,
                                          directory_.ranks[rank_].host, merged.failure->message);
  }
  for (const int child : tree_.children()) merged.merge(decode<Report>(tree_.receive(child)));
  return merged;
}

}  // namespace gridloomd
