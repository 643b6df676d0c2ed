#include <mpi.h>

#include "server/core/error.h"
#include "server/device/allocation.h"
#include "server/transport/transports.h"
#include "server/transport/world.h"

#include "server/transport/requests.h"

namespace gridloomd {
namespace {

class MpiTransport : public Transport {
 public:
  MpiTransport(Device& device, std::vector<Address> addresses, int worker, bool staged)
      : device_(device), addresses_(std::move(addresses)), worker_(worker), staged_(staged) {}

  void exchange(std::span<const Message> sends, std::span<const Message> receives) override {
    // MPI knows nothing of the device's queue.
    device_.synchronize();
    char* const stage = staged_ ? reserve_stage(total(sends) + total(receives)) : nullptr;
    Int used = 0;
    const auto buffer = [&](const Message& message) {
      invariant(message.bytes <= max_message_bytes, "a message is too large");
      return staged_ ? stage + std::exchange(used, used + message.bytes) : message.data;
    };

    requests_.clear();
    for (const Message& message : receives) {
      MPI_Irecv(buffer(message), static_cast<int>(message.bytes), MPI_BYTE,
                addresses_[message.peer].rank, tag(message.peer, worker_), MPI_COMM_WORLD,
                &requests_.emplace_back());
    }
    for (const Message& message : sends) {
      char* const data = buffer(message);
      if (staged_) device_.transfer(data, message.data, message.bytes);
      MPI_Isend(data, static_cast<int>(message.bytes), MPI_BYTE, addresses_[message.peer].rank,
                tag(worker_, message.peer), MPI_COMM_WORLD, &requests_.emplace_back());
    }
    wait_for_all(requests_);

    if (!staged_) return;
    used = 0;
    for (const Message& message : receives) {
      device_.transfer(message.data, buffer(message), message.bytes);
    }
  }

  // Bruck's algorithm: in each round a worker doubles the run of slots, from its own, that it has.
  void all_gather(char* slots, Int bytes) override {
    const int workers = static_cast<int>(addresses_.size());
    for (int known = 1; known < workers; known *= 2) {
      const int count = std::min(known, workers - known);
      const auto run = [&](int peer, int first) {
        const int before_end = std::min(count, workers - first);
        std::vector<Message> parts{{peer, slots + first * bytes, before_end * bytes}};
        if (count > before_end) parts.push_back({peer, slots, (count - before_end) * bytes});
        return parts;
      };
      const int ahead = (worker_ + known) % workers, behind = (worker_ + workers - known) % workers;
      exchange(run(behind, worker_), run(ahead, ahead));
    }
  }

 private:
  static Int total(std::span<const Message> messages) {
    Int bytes = 0;
    for (const Message& message : messages) bytes += message.bytes;
    return bytes;
  }

  int tag(int from, int to) const {
    return addresses_[from].local * max_local_workers + addresses_[to].local;
  }

  char* reserve_stage(Int bytes) {
    if (!stage_ || stage_.get_deleter().bytes < bytes) {
      stage_.reset();
      stage_ = allocate(device_, Memory::host, round_up(bytes + 1, 1 << 20));
      invariant(stage_ != nullptr, "there is no host memory left to stage a message in");
    }
    return stage_.get();
  }

  Device& device_;
  std::vector<Address> addresses_;
  int worker_;
  bool staged_;
  Allocation stage_;
  std::vector<MPI_Request> requests_;
};

}  // namespace

std::unique_ptr<Transport> make_mpi_transport(Device& device, std::vector<Address> addresses,
                                              int worker, bool staged) {
  return std::make_unique<MpiTransport>(device, std::move(addresses), worker, staged);
}

}  // namespace gridloomd
