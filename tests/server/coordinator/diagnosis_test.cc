#include "server/coordinator/diagnosis.h"

#include <gmock/gmock.h>

namespace gridloomd {
namespace {

using enum Verdict;
using testing::HasSubstr;

// Two hosts with two ranks and two GPUs each, all in order until a test spoils something.
class Diagnosis : public testing::Test {
 protected:
  Diagnosis() {
    directory.transport = TransportKind::nccl;
    for (int i = 0; i < 4; ++i) {
      const std::string host = i < 2 ? "a" : "b";
      directory.ranks.push_back(
          {host, 100 + i, {0, 1, 2, 3}, {{{0, host + "0", 90}, {1, host + "1", 90}}}});
      directory.workers.push_back({.rank = i,
                                   .device = {DeviceKind::cuda, fmt::format("GPU {}", i % 2)},
                                   .gpu = host + std::to_string(i % 2)});
      workers.push_back({i,
                         "build",
                         "MPI",
                         "NVRTC 13.0",
                         "srun",
                         4,
                         4,
                         Int{8} << 30,
                         true,
                         {13000, 13000},
                         22803,
                         "",
                         Link{(i + 1) % 4, 5e-6, 2e10}});
    }
  }

  // The one check that is not ok, as text.
  std::string complaint(const std::string& name, Verdict verdict) const {
    std::string text;
    for (const Check& check : diagnose(directory, workers)) {
      EXPECT_EQ(check.verdict, check.name == name ? verdict : ok)
          << check.name << ": " << check.found;
      EXPECT_EQ(check.remedy.empty(), check.verdict == ok);
      if (check.name == name) text = check.found + ". " + check.remedy;
    }
    return text;
  }

  Directory directory;
  std::vector<Examination> workers;
};

TEST_F(Diagnosis, PassesASoundCluster) {
  EXPECT_THAT(complaint("nccl", ok), HasSubstr("NCCL 2.28.3 carries"));
}

TEST_F(Diagnosis, FindsRanksThatShareAGpu) {
  directory.workers[3].gpu = "b0";
  EXPECT_THAT(complaint("devices", warning), HasSubstr("workers 2 and 3 share"));
}

TEST_F(Diagnosis, FindsAGpuThatNobodyUses) {
  directory.ranks[2].gpus.found.push_back({2, "b2", 90});
  EXPECT_THAT(complaint("devices", warning), HasSubstr("GPU 2 of rank 2 (b)"));
}

TEST_F(Diagnosis, NamesTheRankThatKeepsAllFromTheirGpus) {
  directory.ranks[3].gpus = {{}, "the driver is too old"};
  for (Directory::Entry& worker : directory.workers)
    worker.device = {.kind = DeviceKind::cpu, .cores = 2};
  EXPECT_THAT(complaint("devices", warning),
              HasSubstr("rank 3 (b) has no GPU: the driver is too old"));
}

TEST_F(Diagnosis, TellsAnOldDriverFromADifferentOne) {
  workers[2].gpu.driver = 13010;
  EXPECT_THAT(complaint("driver", warning), HasSubstr("CUDA 13.1"));
  workers[2].gpu.driver = 12040;
  EXPECT_THAT(complaint("driver", failed), HasSubstr("Upgrade the driver"));
}

TEST_F(Diagnosis, FindsNcclUnusedOrOfTwoVersions) {
  directory.transport = TransportKind::mpi_staged;
  EXPECT_THAT(complaint("nccl", warning), HasSubstr("but mpi-staged"));
  workers[1].nccl = 22705;
  EXPECT_THAT(complaint("nccl", failed), HasSubstr("NCCL 2.27.5 on rank 1 (a)"));
}

TEST_F(Diagnosis, FindsTwoCompilers) {
  workers[3].compiler = "NVRTC 13.1";
  EXPECT_THAT(complaint("compiler", warning), HasSubstr("NVRTC 13.1 on rank 3 (b)"));
}

TEST_F(Diagnosis, WantsMoreSharedMemoryForNcclThanAContainerHas) {
  workers[2].free_shared_memory = workers[3].free_shared_memory = 64 << 20;
  EXPECT_THAT(complaint("/dev/shm", warning), HasSubstr("64 MiB are free on b"));
}

TEST_F(Diagnosis, NamesASlowLinkAndFailsOneThatCorrupts) {
  workers[1].link = {2, 5e-6, 1e8};
  EXPECT_THAT(complaint("links", warning), HasSubstr("0.1 GB/s, from rank 1 (a) to rank 2 (b)"));
  workers[3].is_intact = false;
  EXPECT_THAT(complaint("links", failed), HasSubstr("rank 3 (b) has received other bytes"));
}

}  // namespace
}  // namespace gridloomd
