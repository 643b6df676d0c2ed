#include "server/coordinator/diagnosis.h"

#include <fmt/format.h>

#include <algorithm>

#include "server/core/file.h"

namespace gridloomd {
namespace {

using enum Verdict;

// Open MPI maps 4 MiB for each rank, and NCCL several buffers for each pair of GPUs.
constexpr Int shared_bytes_of_a_rank = Int{8} << 20, shared_bytes_for_nccl = Int{1} << 30;
// Any network that is meant for computing does better.
constexpr double least_bandwidth = 0.5e9, most_latency = 200e-6;

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string cuda_text(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

struct Finding {
  Verdict verdict;
  std::string found, remedy;
};

class Doctor {
 public:
  Doctor(const Directory& directory, const std::vector<Examination>& workers)
      : directory_(directory), workers_(workers) {
    for (const Examination& worker : workers) hosts_[survey_of(worker).host].push_back(&worker);
  }

  Finding launcher() const {
    const Examination& first = workers_[0];
    const std::size_t ranks = directory_.ranks.size();
    if (first.launched > Int(ranks)) {
      return {
          failed,
          fmt::format("{} has started {} daemons, but this service has {}", first.launcher,
                      first.launched, counted(ranks, "rank")),
          "Pass --mpi=pmix to srun, or use the mpirun of the MPI that gridloomd was built with"};
    }
    const auto [mpi, is_same] = spread(&Examination::mpi);
    if (!is_same) return {failed, mpi, "Install the same MPI on every host"};
    return {ok, fmt::format("{} on {}, started {}; {}", counted(ranks, "rank"),
                            counted(hosts_.size(), "host"),
                            first.launcher.empty() ? "alone" : "by " + first.launcher, mpi)};
  }

  Finding build() const {
    const auto [builds, is_same] = spread(&Examination::build);
    if (is_same) return {ok, "every rank runs " + builds};
    return {failed, builds, "Put the same file of gridloomd on every host, and start it again"};
  }

  Finding folders() const {
    const Examination* blind =
        find([](const Examination& each) { return !each.file_error.empty(); });
    if (blind == nullptr) return {ok, "every rank reads and writes rank 0's"};
    return {failed, fmt::format("{}: {}", name_of(*blind), blind->file_error),
            "Put --state-dir and --store on a file system that every host mounts at that path, "
            "and can write to"};
  }

  Finding devices() const { return uses_gpus() ? gpus() : cpus(); }

  Finding binding() const {
    const Examination* pinned = find([&](const Examination& each) {
      return survey_of(each).cores.size() == 1 && each.host_cores > 1;
    });
    if (pinned != nullptr) {
      return {warning,
              fmt::format("{} is pinned to one of {} cores", name_of(*pinned), pinned->host_cores),
              "Pass --bind-to none to mpirun, or more --cpus-per-task to srun"};
    }
    for (const auto& [host, workers] : hosts_) {
      std::set<int> cores;
      std::size_t threads = 0;
      for (const Examination* worker : workers) {
        cores.insert(survey_of(*worker).cores.begin(), survey_of(*worker).cores.end());
        threads += uses_gpus() ? 1 : entry_of(*worker).device.cores;
      }
      if (threads > cores.size()) {
        return {
            warning,
            fmt::format("{} threads share {} on {}", threads, counted(cores.size(), "core"), host),
            "Start fewer ranks there, lower --threads, or give them more cores"};
      }
    }
    return {ok, "a rank may use " + spread([&](const Examination& each) {
                                      return counted(survey_of(each).cores.size(), "core");
                                    }).first};
  }

  Finding driver() const {
    const auto [drivers, is_same] = spread([](const Examination& each) {
      return fmt::format("a driver for CUDA {}, and a gridloomd for {}", cuda_text(each.gpu.driver),
                         cuda_text(each.gpu.runtime));
    });
    if (find([](const Examination& each) {
          return each.gpu.driver / 1000 < each.gpu.runtime / 1000;
        }))
      return {failed, drivers, "Upgrade the driver, or build gridloomd with an older CUDA toolkit"};
    if (!is_same) return {warning, drivers, "Install the same driver on every host"};
    return {ok, drivers};
  }

  Finding compiler() const {
    const auto [compilers, is_same] = spread(&Examination::compiler);
    if (is_same) return {ok, compilers};
    return {warning, compilers,
            "Install the same one on every host, or results may depend on where an element lies"};
  }

  Finding nccl() const {
    const auto [versions, is_same] = spread([](const Examination& each) {
      return fmt::format("NCCL {}.{}.{}", each.nccl / 10000, each.nccl / 100 % 100,
                         each.nccl % 100);
    });
    if (!is_same) return {failed, versions, "Install the same NCCL on every host"};
    if (directory_.transport == TransportKind::nccl)
      return {ok, versions + " carries the messages"};
    if (workers_.size() == 1) return {ok, versions + ", which one worker does not need"};
    return {
        warning,
        fmt::format("{} is not used, but {}", versions, gridloomd::name_of(directory_.transport)),
        "Give each worker a GPU of its own, and leave --transport at auto"};
  }

  Finding shared_memory() const {
    Int least = INT64_MAX;
    for (const auto& [host, workers] : hosts_) {
      const Int ranks = std::ranges::count_if(
          directory_.ranks, [&, &host = host](const Survey& rank) { return rank.host == host; });
      const Int wanted = directory_.transport == TransportKind::nccl
                             ? shared_bytes_for_nccl
                             : ranks * shared_bytes_of_a_rank;
      const Int free = workers[0]->free_shared_memory;
      least = std::min(least, free);
      if (free >= wanted || workers_.size() == 1) continue;
      return {
          warning,
          fmt::format("{} MiB are free on {}, and {} are wanted", free >> 20, host, wanted >> 20),
          "Enlarge it: by --shm-size for a container, or an emptyDir of medium Memory for a pod"};
    }
    return {ok, fmt::format("{} MiB or more are free on every host", least >> 20)};
  }

  Finding links() const {
    if (const Examination* victim = find([](const Examination& each) { return !each.is_intact; })) {
      return {failed, name_of(*victim) + " has received other bytes than were sent",
              "Test the network. Between GPUs, try NCCL_P2P_DISABLE=1 or --transport mpi-staged"};
    }
    if (workers_.size() == 1) return {ok, "one worker has none"};
    const Examination* narrowest = workers_.data();
    double latency = 0;
    for (const Examination& worker : workers_) {
      if (!worker.link) continue;
      latency = std::max(latency, worker.link->latency);
      if (worker.link->bandwidth < narrowest->link.value().bandwidth) narrowest = &worker;
    }
    const Link& link = narrowest->link.value();
    const std::string found = fmt::format(
        "the slowest carries {:.3g} GB/s, from {} to {}; a message takes up to {:.1f} us",
        link.bandwidth / 1e9, name_of(*narrowest), name_of(workers_[link.peer]), latency * 1e6);
    if (link.bandwidth >= least_bandwidth && latency <= most_latency) return {ok, found};
    return {warning, found,
            "Unless the hosts are busy, name the fast network: OMPI_MCA_btl_tcp_if_include or "
            "UCX_NET_DEVICES for MPI, NCCL_SOCKET_IFNAME or NCCL_IB_HCA for NCCL"};
  }

  bool uses_gpus() const { return directory_.workers[0].device.kind == DeviceKind::cuda; }

 private:
  Finding gpus() const {
    std::map<std::string, const Examination*> owners;
    for (const Examination& worker : workers_) {
      const auto [owner, is_new] = owners.try_emplace(entry_of(worker).gpu, &worker);
      if (is_new) continue;
      return {
          warning,
          fmt::format("workers {} and {} share {}, of {}", owner->second->worker, worker.worker,
                      entry_of(worker).device.name, name_of(worker)),
          "Start at most one rank for each GPU, and let every rank see all GPUs of its host, as "
          "srun --gpus-per-node does"};
    }
    for (const Examination& worker : workers_) {
      for (const Gpu& gpu : survey_of(worker).gpus.found) {
        if (owners.contains(gpu.uuid)) continue;
        return {warning, fmt::format("no worker has GPU {} of {}", gpu.ordinal, name_of(worker)),
                "Leave --workers unset"};
      }
    }
    return {ok, fmt::format("each worker has its own GPU; `gridloom status` maps all {}",
                            owners.size())};
  }

  Finding cpus() const {
    const bool has_gpus = find([&](const Examination& each) {
                            return each.has_gpu_driver || !survey_of(each).gpus.found.empty();
                          }) != nullptr;
    const Examination* lacking =
        find([&](const Examination& each) { return !survey_of(each).gpus.why_none.empty(); });
    const std::string found = counted(workers_.size(), "CPU worker");
    if (lacking == nullptr) return {ok, found + ", as --device asks"};
    const bool lacks_driver = lacking->gpu.runtime > 0 && lacking->gpu.driver == 0;
    const std::string why =
        fmt::format("{}, because {} has no GPU: {}", found, name_of(*lacking),
                    lacks_driver ? "it finds no NVIDIA driver" : survey_of(*lacking).gpus.why_none);
    if (!has_gpus) return {ok, why};
    return {
        warning, why,
        "Give every rank a GPU, a driver that is new enough, and a gridloomd that was built with "
        "CUDA; or pass --device cpu"};
  }

  const Directory::Entry& entry_of(const Examination& worker) const {
    return directory_.workers[worker.worker];
  }
  const Survey& survey_of(const Examination& worker) const {
    return directory_.ranks[entry_of(worker).rank];
  }
  std::string name_of(const Examination& worker) const {
    return fmt::format("rank {} ({})", entry_of(worker).rank, survey_of(worker).host);
  }

  const Examination* find(const std::function<bool(const Examination&)>& holds) const {
    const auto found = std::ranges::find_if(workers_, holds);
    return found == workers_.end() ? nullptr : &*found;
  }

  // What all workers have and true, or else the first two that differ.
  std::pair<std::string, bool> spread(
      const std::function<std::string(const Examination&)>& text_of) const {
    const std::string first = text_of(workers_[0]);
    const Examination* other =
        find([&](const Examination& each) { return text_of(each) != first; });
    if (other == nullptr) return {first, true};
    return {fmt::format("{} on {}, but {} on {}", first, name_of(workers_[0]), text_of(*other),
                        name_of(*other)),
            false};
  }

  const Directory& directory_;
  const std::vector<Examination>& workers_;
  std::map<std::string, std::vector<const Examination*>> hosts_;
};

}  // namespace

std::vector<Examination> examine(Cluster& cluster, const std::filesystem::path& state_directory) {
  make_private_directory(cluster.store());
  const Draft state(absolute(state_directory) / "mark", 0600),
      store(absolute(cluster.store()) / "mark", 0600);
  std::vector<Examination> found =
      cluster.command(Examine{{state.path(), store.path()}}).examinations;
  std::ranges::sort(found,
                    [](const Examination& a, const Examination& b) { return a.worker < b.worker; });
  return found;
}

std::vector<Check> diagnose(const Directory& directory, const std::vector<Examination>& workers) {
  const Doctor doctor(directory, workers);
  std::vector<Check> checks;
  const auto add = [&](const char* name, Finding finding) {
    checks.push_back({name, finding.verdict, std::move(finding.found), std::move(finding.remedy)});
  };
  add("launcher", doctor.launcher());
  add("build", doctor.build());
  add("state directory", doctor.folders());
  add("devices", doctor.devices());
  add("binding", doctor.binding());
  add("compiler", doctor.compiler());
  if (doctor.uses_gpus()) {
    add("driver", doctor.driver());
    add("nccl", doctor.nccl());
  }
  add("/dev/shm", doctor.shared_memory());
  add("links", doctor.links());
  return checks;
}

}  // namespace gridloomd
