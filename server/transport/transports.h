// Makes the transports.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "server/device/device.h"
#include "server/transport/transport.h"

namespace gridloomd {

// The most workers in one daemon. An MPI tag holds two of their numbers.
inline constexpr int max_local_workers = 128;

// Where each worker lives.
struct Address {
  int rank;
  int local;  // among that daemon's workers
};

// `staged` takes messages through host memory, for an MPI that cannot read the device's.
std::unique_ptr<Transport> make_mpi_transport(Device& device, std::vector<Address> addresses,
                                              int worker, bool staged);

// Of the library that is loaded, such as 22803; or 0 in a build without it.
int nccl_version();

// One worker makes the id. All then join with it, each from its own thread.
std::string make_nccl_id();
std::unique_ptr<Transport> make_nccl_transport(Device& device, const std::string& id, int worker,
                                               int workers);

}  // namespace gridloomd
