#include <nccl.h>

#include <cstring>

#include "server/core/error.h"
#include "server/transport/transports.h"

namespace gridloomd {
namespace {

void check(ncclResult_t result, const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  if (result == ncclSuccess) return;
  die(fmt::format("NCCL: {} {}", ncclGetErrorString(result), ncclGetLastError(nullptr)), file,
      line);
}

class NcclTransport : public Transport {
 public:
  NcclTransport(Device& device, const std::string& id, int worker, int workers)
      : stream_(device.stream()), worker_(worker) {
    ncclUniqueId unique{};
    std::memcpy(&unique, id.data(), sizeof unique);
    check(ncclCommInitRank(&communicator_, workers, unique, worker));
  }
  // Nothing is in flight by now, and unlike ncclCommDestroy this waits for no other worker.
  ~NcclTransport() override { ncclCommAbort(communicator_); }

  void exchange(std::span<const Message> sends, std::span<const Message> receives) override {
    check(ncclGroupStart());
    for (const auto& [peer, data, bytes] : sends) {
      check(ncclSend(data, bytes, ncclChar, peer, communicator_, stream_));
    }
    for (const auto& [peer, data, bytes] : receives) {
      check(ncclRecv(data, bytes, ncclChar, peer, communicator_, stream_));
    }
    check(ncclGroupEnd());
  }

  void all_gather(char* slots, Int bytes) override {
    check(ncclAllGather(slots + worker_ * bytes, slots, bytes, ncclChar, communicator_, stream_));
  }

 private:
  cudaStream_t stream_;
  int worker_;
  ncclComm_t communicator_ = nullptr;
};

}  // namespace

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
