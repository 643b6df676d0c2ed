#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "server/device/cpu_module.h"

namespace gridloomd {
namespace {

constexpr Int page_bytes = 4096;
constexpr Int least_mapped_bytes = 1 << 20;
constexpr Int least_shared_bytes = 1 << 21;  // of a copy, per thread

template <int Size>
void copy_row(char* to, Int to_stride, const char* from, Int from_stride, Int count) {
  if (to_stride == Size && from_stride == Size) {
    std::memcpy(to, from, count * Size);
  } else {
    for (Int i = 0; i < count; ++i) std::memcpy(to + i * to_stride, from + i * from_stride, Size);
  }
}

template <int Size>
void copy_axis(const BoxCopy& copy, int axis, char* to, const char* from, Int count) {
  if (axis + 1 == copy.axes) {
    return copy_row<Size>(to, copy.to_stride[axis], from, copy.from_stride[axis], count);
  }
  for (Int i = 0; i < count; ++i) {
    copy_axis<Size>(copy, axis + 1, to + i * copy.to_stride[axis],
                    from + i * copy.from_stride[axis], copy.count[axis + 1]);
  }
}

// Copies these positions of the outermost axis.
void copy_slab(const BoxCopy& copy, Int begin, Int end) {
  const auto by_unit = copy.unit == 1   ? copy_axis<1>
                       : copy.unit == 2 ? copy_axis<2>
                       : copy.unit == 4 ? copy_axis<4>
                       : copy.unit == 8 ? copy_axis<8>
                                        : copy_axis<16>;
  by_unit(copy, 0, copy.to + begin * copy.to_stride[0], copy.from + begin * copy.from_stride[0],
          end - begin);
}

class CpuDevice : public Device {
 public:
  explicit CpuDevice(int threads) : team_(threads) { catch_kernel_traps(); }

  DeviceInfo info() const override {
    return {DeviceKind::cpu,
            fmt::format("CPU, {} thread{}", team_.size(), team_.size() == 1 ? "" : "s"),
            sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)};
  }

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

  std::unique_ptr<Module> load(const std::filesystem::path& binary, const std::string& entry,
                               const Form& form) override {
    return load_cpu_module(binary, entry, form, team_);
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
};

}  // namespace

std::unique_ptr<Device> make_cpu_device(int threads) {
  return std::make_unique<CpuDevice>(threads);
}

}  // namespace gridloomd
