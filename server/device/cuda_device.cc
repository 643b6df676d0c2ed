#include <fmt/ranges.h>

#include "server/device/cuda_module.h"
#include "server/device/cuda_stopwatch.h"
#include "server/device/gpus.h"

namespace gridloomd {
namespace {

class CudaDevice : public Device {
 public:
  // The GPU is current.
  explicit CudaDevice(const Gpu& gpu) : gpu_(gpu) {
    const int ordinal = gpu.ordinal;

    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, ordinal));
    const int cores = properties.multiProcessorCount;
    std::size_t free = 0, total = 0;
    check(cudaMemGetInfo(&free, &total));
    info_ = {DeviceKind::cuda,
             fmt::format("GPU {}, {}", ordinal, properties.name),
             Int(free),
             cores,
             properties.l2CacheSize / 2 / cores,
             int(properties.sharedMemPerBlockOptin)};
  }

  const DeviceInfo& info() const override { return info_; }
  void make_current() override { check(cudaSetDevice(gpu_.ordinal)); }
  CUstream_st* stream() override { return queue_.stream(); }
  void begin_step() override { queue_.begin_step(); }
  std::unique_ptr<Stopwatch> make_stopwatch() override { return make_cuda_stopwatch(*this); }

  char* allocate(Memory memory, Int bytes) override {
    void* address = nullptr;
    const cudaError_t result =
        memory == Memory::device ? cudaMalloc(&address, bytes) : cudaMallocHost(&address, bytes);
    if (result == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      return nullptr;
    }
    check(result);
    return static_cast<char*>(address);
  }

  void release(Memory memory, char* address, Int) override {
    queue_.forget_batches();
    check(memory == Memory::device ? cudaFree(address) : cudaFreeHost(address));
  }

  void zero(char* address, Int bytes) override { queue_.zero(address, bytes); }

  void copy(std::span<const BoxCopy> copies) override { queue_.copy(copies); }

  void transfer(char* to, const char* from, Int bytes) override {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream()));
    synchronize();
  }

  void synchronize() override { check(cudaStreamSynchronize(stream())); }

  bool sort(const SortJob& job, const TakeScratch& scratch) override {
    if (job.lines > 1) return false;
    radix_sort(job, scratch, stream());
    check(cudaGetLastError());
    return true;
  }
  const Multiply& matmul() override {
    if (!multiply_) multiply_ = load_cublas([this] { return stream(); });
    return multiply_;
  }

  std::unique_ptr<Module> load(const std::filesystem::path& binary, const std::string& entry,
                               const Form& form) override {
    return (form.chain ? load_cuda_chain : load_cuda_module)(
        binary, entry, form, {queue_, info_.cores, gpu_.architecture});
  }

 private:
  Gpu gpu_;
  CudaQueue queue_;

  DeviceInfo info_;
  Multiply multiply_;
};

}  // namespace

GpuSearch find_gpus() {
  int count = 0;
  const cudaError_t result = cudaGetDeviceCount(&count);
  if (result != cudaSuccess) return {{}, cudaGetErrorString(result)};
  GpuSearch search;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, ordinal));
    const auto* uuid = reinterpret_cast<const unsigned char*>(properties.uuid.bytes);
    search.found.push_back({ordinal, fmt::format("{:02x}", fmt::join(uuid, uuid + 16, "")),
                            10 * properties.major + properties.minor});
  }
  return search;
}

GpuSoftware find_gpu_software() {
  // Without a driver, its version is 0.
  GpuSoftware found{.runtime = CUDART_VERSION};
  cudaDriverGetVersion(&found.driver);
  return found;
}

std::optional<int> prepare_gpu_for_mpi() {
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess || count == 0) return std::nullopt;
  const char* place = std::getenv("OMPI_COMM_WORLD_LOCAL_RANK");
  if (place == nullptr) place = std::getenv("SLURM_LOCALID");
  const int ordinal = place == nullptr ? 0 : int(std::strtoul(place, nullptr, 10) % count);
  if (cudaSetDevice(ordinal) != cudaSuccess) return std::nullopt;
  return ordinal;
}

std::unique_ptr<Device> make_cuda_device(const Gpu& gpu) {
  check(cudaSetDevice(gpu.ordinal));
  return std::make_unique<CudaDevice>(gpu);
}

}  // namespace gridloomd
