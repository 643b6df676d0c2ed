#include "server/worker/examination.h"

#include <unistd.h>

#include "server/compile/toolchain.h"
#include "server/core/error.h"
#include "server/core/file.h"
#include "server/store/checksum.h"
#include "server/transport/transports.h"
#include "server/transport/world.h"

namespace gridloomd {
namespace {

// mpirun comes first, because within an allocation it starts its own helpers through srun.
void find_launcher(Examination& found) {
  for (const auto& [launcher, variable] : {std::pair("mpirun", "OMPI_COMM_WORLD_SIZE"),
                                           {"srun", "SLURM_STEP_NUM_TASKS"},
                                           {"a launcher that speaks PMI", "PMI_SIZE"}}) {
    const char* count = std::getenv(variable);
    if (count == nullptr) continue;
    found.launcher = launcher;
    found.launched = int(std::strtol(count, nullptr, 10));
    return;
  }
}

std::string try_folders(const std::vector<std::string>& marks) try {
  for (const std::string& mark : marks) {
    read_file(mark);
    const Draft dropped(mark, 0600);
    dropped.file().write("x", 1, 0);
  }
  return {};
} catch (const Error& error) {
  return error.what();
}

}  // namespace

const std::string& own_build() {
  static const std::string build =
      fmt::format("{:016x}", checksum_of("/proc/self/exe", 0, INT32_MAX));
  return build;
}

Examination examine(Site& site, Transport& transport, const Toolchain& toolchain,
                    const std::vector<std::string>& marks) {
  Examination found{site.worker, own_build(), World::library(), toolchain.version()};
  find_launcher(found);
  found.host_cores = static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
  std::error_code is_absent;
  const std::filesystem::space_info space = std::filesystem::space("/dev/shm", is_absent);
  found.free_shared_memory = is_absent ? 0 : Int(space.available);
  found.has_gpu_driver = access("/dev/nvidiactl", F_OK) == 0;
  found.gpu = find_gpu_software();
  found.nccl = nccl_version();
  found.file_error = try_folders(marks);
  found.link = measure_link(site, transport, found.is_intact);
  return found;
}

}  // namespace gridloomd
