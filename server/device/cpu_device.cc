#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "server/device/cpu_chain.h"
#include "server/device/cpu_copy.h"
#include "server/device/cpu_guard.h"
#include "server/device/cpu_module.h"
#include "server/device/cpu_sort.h"
#include "server/device/host_memory.h"

namespace gridloomd {
namespace {

constexpr Int page_bytes = 4096;
constexpr Int least_mapped_bytes = 1 << 20;
constexpr Int least_shared_bytes = 1 << 21;  // of a copy, per thread

// Its own cache, and a part of its share of the common one.
Int cache_per_thread() {
  const Int own = std::max<Int>(sysconf(_SC_LEVEL2_CACHE_SIZE), 1 << 19);
  return own * 3 / 4 +
         std::clamp<Int>(sysconf(_SC_LEVEL3_CACHE_SIZE) / sysconf(_SC_NPROCESSORS_ONLN) / 3, 0,
                         6 << 20);
}

class HostStopwatch : public Stopwatch {
 public:
  void start() override { begin_ = std::chrono::steady_clock::now(); }
  void stop() override { total_ += std::chrono::steady_clock::now() - begin_; }
  double take_seconds() override { return std::exchange(total_, {}).count(); }

 private:
  std::chrono::steady_clock::time_point begin_;
  std::chrono::duration<double> total_{};
};

class CpuDevice : public Device {
 public:
  explicit CpuDevice(int threads) : team_(threads) { catch_kernel_traps(); }

  const DeviceInfo& info() const override { return info_; }

  char* allocate(Memory, Int bytes) override {
    if (bytes < least_mapped_bytes) {
      return static_cast<char*>(std::aligned_alloc(64, round_up(bytes, 64)));
    }
    void* mapped = mmap(nullptr, bytes + page_bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) return nullptr;
    madvise(mapped, bytes + page_bytes, MADV_HUGEPAGE);
    // Arrays that all start a page would compete for the same cache sets.
    stagger_ = (stagger_ + 17 * 64) % page_bytes;
    return static_cast<char*>(mapped) + stagger_;
  }

  void release(Memory, char* address, Int bytes) override {
    if (bytes < least_mapped_bytes) return std::free(address);
    munmap(address - reinterpret_cast<std::uintptr_t>(address) % page_bytes, bytes + page_bytes);
  }

  void zero(char* address, Int bytes) override {
    share(bytes, bytes, [&](Int begin, Int end) { std::memset(address + begin, 0, end - begin); });
  }

  void copy(std::span<const BoxCopy> copies) override {
    for (const BoxCopy& copy : copies) {
      Int bytes = copy.unit;
      for (int axis = 0; axis < copy.axes; ++axis) bytes *= copy.count[axis];
      share(copy.count[0], bytes, [&](Int begin, Int end) { copy_slab(copy, begin, end); });
    }
  }

  void transfer(char* to, const char* from, Int bytes) override { std::memcpy(to, from, bytes); }
  void synchronize() override {}

  bool sort(const SortJob& job, const TakeScratch& scratch) override {
    vector_sort(job, scratch, team_);
    return true;
  }
  const Multiply& matmul() override {
    if (!multiply_) multiply_ = load_openblas(team_);
    return multiply_;
  }

  std::unique_ptr<Stopwatch> make_stopwatch() override { return std::make_unique<HostStopwatch>(); }

  std::unique_ptr<Module> load(const std::filesystem::path& binary, const std::string& entry,
                               const Form& form) override {
    if (form.routine != RoutineKind::none) return load_cpu_routine(binary, entry, team_);
    return form.chain ? load_cpu_chain(binary, entry, form, team_, info_.cache_bytes)
                      : load_cpu_module(binary, entry, form, team_);
  }

 private:
  // Calls work(begin, end) for parts of 0 to `count`, on as many threads as `bytes` is worth.
  template <class Work>
  void share(Int count, Int bytes, const Work& work) {
    const Int parts = std::min<Int>({bytes / least_shared_bytes, team_.size(), count});
    if (parts <= 1) return work(0, count);
    team_.run(static_cast<int>(parts),
              [&](int part) { work(count * part / parts, count * (part + 1) / parts); });
  }

  ThreadTeam team_;
  Int stagger_ = 0;
  DeviceInfo info_{DeviceKind::cpu,
                   fmt::format("CPU, {} thread{}", team_.size(), team_.size() == 1 ? "" : "s"),
                   usable_host_memory(),
                   team_.size(),
                   cache_per_thread(),
                   0};
  Multiply multiply_;
};

}  // namespace

std::unique_ptr<Device> make_cpu_device(int threads) {
  return std::make_unique<CpuDevice>(threads);
}

}  // namespace gridloomd
