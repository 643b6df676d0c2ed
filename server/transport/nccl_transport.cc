#include <nccl.h>

#include <cstring>

#include "server/core/error.h"
#include "server/device/cuda_calls.h"
#include "server/transport/transports.h"

namespace gridloomd {
namespace {

using gridloomd::check;

void check(ncclResult_t result, std::source_location where = std::source_location::current()) {
  if (result == ncclSuccess) return;
  die(fmt::format("NCCL: {} {}", ncclGetErrorString(result), ncclGetLastError(nullptr)), where);
}

class NcclTransport : public Transport {
 public:
  NcclTransport(Device& device, const std::string& id, int worker, int workers)
      : device_(device), worker_(worker) {
    // With priority, so that messages get a multiprocessor beside a pass that fills them all.
    int least = 0, greatest = 0;
    check(cudaDeviceGetStreamPriorityRange(&least, &greatest));
    check(cudaStreamCreateWithPriority(&beside_, cudaStreamNonBlocking, greatest));
    ncclUniqueId unique{};
    std::memcpy(&unique, id.data(), sizeof unique);
    check(ncclCommInitRank(&communicator_, workers, unique, worker));
  }
  // Nothing is in flight by now, and unlike ncclCommDestroy this waits for no other worker.
  ~NcclTransport() override {
    ncclCommAbort(communicator_);
    cudaStreamDestroy(beside_);
  }

  Finish start(std::span<const Message> sends, std::span<const Message> receives,
               bool at_once) override {
    cudaStream_t stream = at_once ? device_.stream() : beside_;
    if (!at_once) check(cudaStreamWaitEvent(beside_, mark(device_.stream()).get()));
    check(ncclGroupStart());
    for (const auto& [peer, data, bytes] : sends) {
      check(ncclSend(data, bytes, ncclChar, peer, communicator_, stream));
    }
    for (const auto& [peer, data, bytes] : receives) {
      check(ncclRecv(data, bytes, ncclChar, peer, communicator_, stream));
    }
    check(ncclGroupEnd());
    if (at_once) return [] {};
    return
        [this, done = mark(beside_)] { check(cudaStreamWaitEvent(device_.stream(), done.get())); };
  }

  void all_gather(char* slots, Int bytes) override {
    check(ncclAllGather(slots + worker_ * bytes, slots, bytes, ncclChar, communicator_,
                        device_.stream()));
  }

 private:
  static std::shared_ptr<CUevent_st> mark(cudaStream_t stream) {
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    check(cudaEventRecord(event, stream));
    return {event, cudaEventDestroy};
  }

  Device& device_;
  cudaStream_t beside_ = nullptr;
  int worker_;
  ncclComm_t communicator_ = nullptr;
};

}  // namespace

int nccl_version() {
  int version = 0;
  check(ncclGetVersion(&version));
  return version;
}

std::string make_nccl_id() {
  ncclUniqueId unique{};
  check(ncclGetUniqueId(&unique));
  return {unique.internal, sizeof unique.internal};
}

std::unique_ptr<Transport> make_nccl_transport(Device& device, const std::string& id, int worker,
                                               int workers) {
  return std::make_unique<NcclTransport>(device, id, worker, workers);
}

}  // namespace gridloomd
