// What every Device must do.
#include <numeric>

#include "server/core/error.h"
#include "server/core/file.h"
#include "server/device/gpus.h"
#include "server/device/strided.h"
#include "server/store/pool.h"
#include "tests/server/support.h"

namespace gridloomd {
namespace {

class DeviceContract : public testing::TestWithParam<DeviceKind> {
 protected:
  void SetUp() override {
    if (GetParam() == DeviceKind::cpu) {
      device = make_cpu_device(3);
      return;
    }
    const GpuSearch gpus = find_gpus();
    if (gpus.found.empty()) GTEST_SKIP() << "there is no GPU: " << gpus.why_none;
    device = make_cuda_device(gpus.found[0]);
  }

  template <class T>
  Allocation upload(const std::vector<T>& values) {
    Allocation memory = allocate(*device, Memory::device, values.size() * sizeof(T));
    device->transfer(memory.get(), reinterpret_cast<const char*>(values.data()),
                     values.size() * sizeof(T));
    return memory;
  }

  template <class T>
  std::vector<T> download(const Allocation& memory) {
    std::vector<T> values(memory.get_deleter().bytes / sizeof(T));
    device->transfer(reinterpret_cast<char*>(values.data()), memory.get(),
                     values.size() * sizeof(T));
    return values;
  }

  std::unique_ptr<Device> device;
};

TEST_P(DeviceContract, ZeroesExactlyWhatItIsGiven) {
  std::vector<char> values(9 << 20, 7);
  const Allocation memory = upload(values);
  device->zero(memory.get() + 3, std::ssize(values) - 5);
  std::fill(values.begin() + 3, values.end() - 2, 0);
  EXPECT_TRUE(download<char>(memory) == values);
}

TEST_P(DeviceContract, CopiesManyStridedBoxesOfAnyElementSize) {
  for (const int size : {1, 2, 4, 8, 12, 16}) {
    const Frame frame = Frame::dense(Box::of({40, 40}), size);
    std::vector<char> source(frame.bytes), expected(frame.bytes);
    std::ranges::iota(source, 0);
    const Allocation from = upload(source), to = upload(expected);
    const Strided transposed =
        Strided::of(from.get(), frame).viewed(View::whole({}, {40, 40}).reversed_axes());
    std::vector<BoxCopy> copies;
    for (Int row = 0; row < 40; row += 2) {
      const Box box{{row, 3}, {row + 2, row + 1}};
      add_copy(copies, Strided::of(to.get(), frame), transposed, box, size);
      for_each_point(box, [&](const Dims& at) {
        std::copy_n(&source[frame.offset_of({at[1], at[0]})], size, &expected[frame.offset_of(at)]);
      });
    }
    device->copy(copies);
    EXPECT_EQ(download<char>(to), expected);
  }
}

TEST_P(DeviceContract, RefusesAnImpossibleAllocationAndGoesOn) {
  EXPECT_EQ(allocate(*device, Memory::device, Int{1} << 55), nullptr);
  EXPECT_EQ(download<int>(upload<int>({1, 2})), (std::vector{1, 2}));
}

TEST_P(DeviceContract, RefusesAnEmptyBinaryAndGoesOn) {
  const Scratch scratch;
  write_file(scratch.path / "empty", "");
  const Form form{.order = {0}};
  EXPECT_THROW(device->load(scratch.path / "empty", "pass", form), Error);
  EXPECT_EQ(download<int>(upload<int>({1, 2})), (std::vector{1, 2}));
}

TEST_P(DeviceContract, APoolReusesABlockAndCountsWhatIsInUse) {
  Pool pool(*device, 1 << 30);
  Block block = pool.take(1 << 20);
  const char* const first = block.get();
  block.reset();
  EXPECT_EQ(pool.used(), 0);
  const Block again = pool.take((1 << 20) - 100);
  EXPECT_EQ(again.get(), first);
  EXPECT_EQ(pool.used(), 1 << 20);
}

INSTANTIATE_TEST_SUITE_P(Devices, DeviceContract,
                         testing::Values(DeviceKind::cpu, DeviceKind::cuda), [](const auto& info) {
                           return info.param == DeviceKind::cpu ? "Cpu" : "Cuda";
                         });

}  // namespace
}  // namespace gridloomd
