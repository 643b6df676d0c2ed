#include "server/transport/control_tree.h"

#include <mpi.h>
#include <semaphore.h>

#include <ctime>
#include <map>

#include "server/transport/requests.h"

namespace gridloomd {
namespace {

// Long enough to catch the next command of a busy client, or the report of a tiny one.
constexpr std::chrono::microseconds spin(50);

void wait_for(sem_t* bell, std::chrono::nanoseconds time) {
  const auto until = std::chrono::steady_clock::now().time_since_epoch() + time;
  const auto seconds = std::chrono::floor<std::chrono::seconds>(until);
  const timespec deadline{seconds.count(), (until - seconds).count()};
  sem_clockwait(bell, CLOCK_MONOTONIC, &deadline);
}

}  // namespace

struct ControlTree::Handles {
  MPI_Comm all = MPI_COMM_NULL, host = MPI_COMM_NULL;
  MPI_Win window = MPI_WIN_NULL;
  std::map<int, sem_t*> bells;  // of the ranks on this host
};

ControlTree::ControlTree(const World& world)
    : rank_(world.rank()), handles_(std::make_unique<Handles>()) {
  for (int i = 1; i <= fan_out && rank_ * fan_out + i < world.size(); ++i) {
    children_.push_back(rank_ * fan_out + i);
  }
  if (world.size() == 1) return;

  auto& [all, host, window, bells] = *handles_;
  MPI_Comm_dup(MPI_COMM_WORLD, &all);
  MPI_Comm_split_type(all, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  sem_t* own = nullptr;
  MPI_Win_allocate_shared(64, 1, MPI_INFO_NULL, host, static_cast<void*>(&own), &window);
  sem_init(own, 1, 0);
  int neighbours = 0;
  MPI_Comm_size(host, &neighbours);
  std::vector<int> ranks(neighbours);
  MPI_Allgather(&rank_, 1, MPI_INT, ranks.data(), 1, MPI_INT, host);
  for (int i = 0; i < neighbours; ++i) {
    MPI_Aint size = 0;
    int unit = 0;
    MPI_Win_shared_query(window, i, &size, &unit, static_cast<void*>(&bells[ranks[i]]));
  }
}

ControlTree::~ControlTree() {
  if (handles_->all == MPI_COMM_NULL) return;
  MPI_Win_free(&handles_->window);
  MPI_Comm_free(&handles_->host);
  MPI_Comm_free(&handles_->all);
}

void ControlTree::send(const std::vector<int>& ranks, const std::string& bytes) {
  std::vector<MPI_Request> requests(ranks.size());
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    MPI_Isend(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, ranks[i], 0, handles_->all,
              &requests[i]);
    if (const auto bell = handles_->bells.find(ranks[i]); bell != handles_->bells.end()) {
      sem_post(bell->second);
    }
  }
  wait_for_all(requests);
}

std::string ControlTree::receive(int rank) {
  sem_t* const bell = handles_->bells.at(rank_);
  MPI_Message message = MPI_MESSAGE_NULL;
  MPI_Status status;
  const auto arrived = [&] {
    while (sem_trywait(bell) == 0) continue;
    // A probe looks first and takes in new messages after, so it takes two to be sure.
    int found = 0;
    for (int i = 0; i < 2 && found == 0; ++i) {
      MPI_Improbe(rank, 0, handles_->all, &found, &message, &status);
    }
    return found != 0;
  };
  poll_until(spin, arrived, [&](auto time) { wait_for(bell, time); });
  int size = 0;
  MPI_Get_count(&status, MPI_BYTE, &size);
  std::string bytes(size, '\0');
  MPI_Mrecv(bytes.data(), size, MPI_BYTE, &message, MPI_STATUS_IGNORE);
  return bytes;
}

}  // namespace gridloomd
