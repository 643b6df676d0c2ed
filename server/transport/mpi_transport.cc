#include <mpi.h>

#include <atomic>
#include <thread>

#include "server/core/error.h"
#include "server/device/allocation.h"
#include "server/transport/transports.h"
#include "server/transport/world.h"

#include "server/transport/requests.h"

namespace gridloomd {
namespace {

// Up to this size, messages travel without MPI's further help.
constexpr Int eager_bytes = 1 << 16;

// MPI moves large messages only while it is being called. This calls it while a CPU worker
// computes.
class Pusher {
 public:
  ~Pusher() { change(-1); }

  // Until the result is dropped.
  std::shared_ptr<void> push() {
    change(1);
    return {nullptr, [this](void*) { change(-1); }};
  }

 private:
  void change(int by) {
    flights_ += by;
    flights_.notify_one();
  }

  std::atomic<int> flights_ = 0;
  std::jthread thread_{[this] {
    for (int found = 0; flights_.wait(0), flights_ >= 0;) {
      std::this_thread::sleep_for(std::chrono::microseconds(250));
      MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    }
  }};
};

class MpiTransport : public Transport {
 public:
  MpiTransport(Device& device, std::vector<Address> addresses, int worker, bool staged)
      : device_(device), addresses_(std::move(addresses)), worker_(worker), staged_(staged) {}

  Finish start(std::span<const Message> sends, std::span<const Message> receives,
               bool at_once) override {
    // MPI knows nothing of the device's queue.
    device_.synchronize();
    const auto flight = std::make_shared<Flight>(Flight{{receives.begin(), receives.end()}});
    const Int bytes = total(sends) + total(receives);
    if (staged_) flight->stage = take_stage(bytes);
    char* next = flight->stage.get();
    const auto buffer = [&](const Message& message) {
      invariant(message.bytes <= max_message_bytes, "a message is too large");
      return staged_ ? std::exchange(next, next + message.bytes) : message.data;
    };

    for (const Message& message : receives) {
      MPI_Irecv(buffer(message), static_cast<int>(message.bytes), MPI_BYTE,
                addresses_[message.peer].rank, tag(message.peer, worker_), MPI_COMM_WORLD,
                &flight->requests.emplace_back());
    }
    for (const Message& message : sends) {
      char* const data = buffer(message);
      if (staged_) device_.transfer(data, message.data, message.bytes);
      MPI_Isend(data, static_cast<int>(message.bytes), MPI_BYTE, addresses_[message.peer].rank,
                tag(worker_, message.peer), MPI_COMM_WORLD, &flight->requests.emplace_back());
    }
    if (!at_once && bytes > eager_bytes && device_.stream() == nullptr)
      flight->pushed = pusher_.push();
    return [this, flight] { land(*flight); };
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
  struct Flight {
    std::vector<Message> receives;
    std::vector<MPI_Request> requests;
    Allocation stage;
    std::shared_ptr<void> pushed;
  };

  static Int total(std::span<const Message> messages) {
    Int bytes = 0;
    for (const Message& message : messages) bytes += message.bytes;
    return bytes;
  }

  int tag(int from, int to) const {
    return addresses_[from].local * max_local_workers + addresses_[to].local;
  }

  Allocation take_stage(Int bytes) {
    Allocation stage = std::move(stages_.back());
    if (stages_.size() > 1) stages_.pop_back();
    if (!stage || stage.get_deleter().bytes < bytes) {
      stage.reset();
      stage = allocate(device_, Memory::host, round_up(bytes + 1, 1 << 20));
      invariant(stage != nullptr, "there is no host memory left to stage a message in");
    }
    return stage;
  }

  void land(Flight& flight) {
    flight.pushed.reset();
    wait_for_all(flight.requests);
    if (!staged_) return;
    const char* next = flight.stage.get();
    for (const Message& message : flight.receives) {
      device_.transfer(message.data, std::exchange(next, next + message.bytes), message.bytes);
    }
    stages_.push_back(std::move(flight.stage));
  }

  Device& device_;
  std::vector<Address> addresses_;
  int worker_;
  bool staged_;
  std::vector<Allocation> stages_{1};  // spare ones, after an empty one
  Pusher pusher_;
};

}  // namespace

std::unique_ptr<Transport> make_mpi_transport(Device& device, std::vector<Address> addresses,
                                              int worker, bool staged) {
  return std::make_unique<MpiTransport>(device, std::move(addresses), worker, staged);
}

}  // namespace gridloomd
