// Stands in for the GPU path in a build without CUDA. It finds no GPU, so none is ever used.
#include "server/compile/toolchain.h"
#include "server/core/error.h"
#include "server/device/gpus.h"
#include "server/device/profiler.h"
#include "server/transport/transports.h"

namespace gridloomd {
namespace {

constexpr const char* no_cuda = "this gridloomd was built without CUDA";

}  // namespace

GpuSearch find_gpus() { return {{}, no_cuda}; }

GpuSoftware find_gpu_software() { return {}; }

void begin_range(const char*) {}

void end_range() {}

int nccl_version() { return 0; }

std::optional<int> prepare_gpu_for_mpi() { return std::nullopt; }

std::unique_ptr<Device> make_cuda_device(const Gpu&) { die(no_cuda); }

std::unique_ptr<Toolchain> make_nvrtc_toolchain(int) { die(no_cuda); }

std::string make_nccl_id() { die(no_cuda); }

std::unique_ptr<Transport> make_nccl_transport(Device&, const std::string&, int, int) {
  die(no_cuda);
}

}  // namespace gridloomd
