// Who owns which device. Every rank works this out alike, from what all ranks have found.
#pragma once

#include <optional>

#include "server/device/gpus.h"

namespace gridloomd {

enum class TransportKind { mpi, mpi_staged, mpi_cuda, nccl };

std::string_view name_of(TransportKind transport);

// The daemon's options. Zero and absent values are chosen from the hardware.
struct Wishes {
  std::optional<DeviceKind> device;
  std::optional<TransportKind> transport;
  int workers = 0;                  // per daemon
  int threads = 0;                  // per CPU worker
  Int memory = 0;                   // per worker
  std::optional<Int> spill_memory;  // likewise
};

// What one rank finds.
struct Survey {
  std::string host;
  int pid = 0;
  std::vector<int> cores;  // that it may run on
  GpuSearch gpus;
  std::string nccl_host;  // NCCL_HOSTID, by which NCCL can be told to take ranks for hosts
};

struct Seat {
  int rank, local;
  std::optional<Gpu> gpu;
  int threads = 1;
  int sharers = 1;  // workers on the same memory, this one included
};

struct Roster {
  DeviceKind device;
  std::vector<Seat> seats;  // by worker
  bool gpus_are_distinct = false;
};

Roster make_roster(const std::vector<Survey>& surveys, const Wishes& wishes);

}  // namespace gridloomd
