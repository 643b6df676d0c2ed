// Waits for MPI's requests without keeping a core busy.
#pragma once

#include <mpi.h>

#include <span>

#include "server/transport/world.h"

namespace gridloomd {

inline void wait_for_all(std::span<MPI_Request> requests) {
  const auto are_done = [&] {
    int done = 0;
    MPI_Testall(static_cast<int>(requests.size()), requests.data(), &done, MPI_STATUSES_IGNORE);
    return done != 0;
  };
  poll_until(are_done);
}

}  // namespace gridloomd
