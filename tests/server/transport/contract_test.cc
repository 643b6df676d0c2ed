// What every Transport must do. It runs under mpirun, one worker per rank.
#include <gtest/gtest.h>

#include <cstdlib>

#include "server/device/allocation.h"
#include "server/transport/transports.h"
#include "server/transport/world.h"
#include "server/worker/roster.h"

namespace gridloomd {
namespace {

const World* world = nullptr;

class TransportContract : public testing::TestWithParam<std::pair<DeviceKind, TransportKind>> {
 protected:
  void SetUp() override {
    const auto [on, kind] = GetParam();
    const GpuSearch gpus = find_gpus();
    if (on == DeviceKind::cuda && gpus.found.empty()) GTEST_SKIP() << "there is no GPU";
    device = on == DeviceKind::cpu ? make_cpu_device(1)
                                   : make_cuda_device(gpus.found[me % gpus.found.size()]);
    if (kind == TransportKind::mpi_cuda && !World::is_cuda_aware())
      GTEST_SKIP() << "this MPI is not CUDA-aware";
    if (kind == TransportKind::nccl) {
      transport = make_nccl_transport(*device, world->all_gather(make_nccl_id())[0], me, workers);
      return;
    }
    std::vector<Address> addresses(workers);
    for (int rank = 0; rank < workers; ++rank) addresses[rank] = {rank, 0};
    transport = make_mpi_transport(*device, addresses, me, kind == TransportKind::mpi_staged);
  }

  // Runs `move` on these bytes, in device memory, and returns what they become.
  template <class Move>
  std::string on_device(std::string bytes, const Move& move) {
    const Allocation memory = allocate(*device, Memory::device, std::ssize(bytes));
    device->transfer(memory.get(), bytes.data(), std::ssize(bytes));
    move(memory.get());
    device->transfer(bytes.data(), memory.get(), std::ssize(bytes));
    return bytes;
  }

  static std::string letters(char first, int worker, Int count) {
    std::string text(count, static_cast<char>(first + worker));
    return text;
  }

  const int me = world->rank(), workers = world->size();
  const int left = (me + workers - 1) % workers, right = (me + 1) % workers;
  std::unique_ptr<Device> device;
  std::unique_ptr<Transport> transport;
};

TEST_P(TransportContract, MessagesToOnePeerArriveInOrderAtAnySize) {
  for (const Int n : {1, 3 << 20}) {
    const std::string mine = letters('a', me, n) + letters('A', me, n);
    const std::string after = on_device(mine + std::string(2 * n, '?'), [&](char* data) {
      transport->exchange(
          std::array<Message, 2>{{{right, data, n}, {left, data + n, n}}},
          std::array<Message, 2>{{{left, data + 2 * n, n}, {right, data + 3 * n, n}}});
    });
    EXPECT_TRUE(after == mine + letters('a', left, n) + letters('A', right, n));
  }
}

TEST_P(TransportContract, SeveralExchangesCanBeUnderWayAndEndInAnyOrder) {
  constexpr Int n = 1 << 20;
  const std::string mine = letters('a', me, n) + letters('A', me, n);
  const std::string after = on_device(mine + std::string(2 * n, '?'), [&](char* data) {
    const auto start = [&](Int part) {
      return transport->start(std::array{Message{right, data + part * n, n}},
                              std::array{Message{left, data + (2 + part) * n, n}}, false);
    };
    const Transport::Finish first = start(0), second = start(1);
    second();
    first();
  });
  EXPECT_TRUE(after == mine + letters('a', left, n) + letters('A', left, n));
}

TEST_P(TransportContract, AllGatherPutsEachWorkersBytesInItsSlot) {
  std::string before, expected;
  for (int worker = 0; worker < workers; ++worker) {
    before += letters(worker == me ? 'a' : '0', worker, 48);
    expected += letters('a', worker, 48);
  }
  EXPECT_EQ(on_device(before, [&](char* slots) { transport->all_gather(slots, 48); }), expected);
}

INSTANTIATE_TEST_SUITE_P(Transports, TransportContract,
                         testing::Values(std::pair{DeviceKind::cpu, TransportKind::mpi},
                                         std::pair{DeviceKind::cuda, TransportKind::mpi_staged},
                                         std::pair{DeviceKind::cuda, TransportKind::mpi_cuda},
                                         std::pair{DeviceKind::cuda, TransportKind::nccl}),
                         [](const auto& info) {
                           std::string name(name_of(info.param.second));
                           std::erase(name, '-');
                           return name;
                         });

}  // namespace
}  // namespace gridloomd

int main(int argc, char** argv) {
  gridloomd::prepare_gpu_for_mpi();
  const gridloomd::World world;
  gridloomd::world = &world;
  // NCCL lets ranks share a GPU if it takes them for different hosts.
  setenv("NCCL_HOSTID", std::to_string(world.rank()).c_str(), 1);
  setenv("NCCL_SOCKET_IFNAME", "lo", 1);
  setenv("NCCL_IB_DISABLE", "1", 1);
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
