#include "server/transport/world.h"

#include <mpi.h>
// Needs mpi.h first.
#include <mpi-ext.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <numeric>

#include "server/core/error.h"

namespace gridloomd {

World::World() {
  // Started alone, Open MPI would spawn a helper daemon that nothing needs.
  setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
  invariant(provided == MPI_THREAD_MULTIPLE, "this MPI does not support MPI_THREAD_MULTIPLE");
  MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &size_);
}

World::~World() { MPI_Finalize(); }

std::vector<std::string> World::all_gather(const std::string& mine) const {
  const int size = static_cast<int>(mine.size());
  std::vector<int> sizes(size_), offsets(size_);
  MPI_Allgather(&size, 1, MPI_INT, sizes.data(), 1, MPI_INT, MPI_COMM_WORLD);
  std::exclusive_scan(sizes.begin(), sizes.end(), offsets.begin(), 0);
  std::string joined(offsets.back() + sizes.back(), '\0');
  MPI_Allgatherv(mine.data(), size, MPI_BYTE, joined.data(), sizes.data(), offsets.data(), MPI_BYTE,
                 MPI_COMM_WORLD);
  std::vector<std::string> all(size_);
  for (int rank = 0; rank < size_; ++rank) all[rank] = joined.substr(offsets[rank], sizes[rank]);
  return all;
}

bool World::is_cuda_aware() { return MPIX_Query_cuda_support() == 1; }

std::string World::library() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  return {text.data(), std::strcspn(text.data(), ",\n")};
}

}  // namespace gridloomd
