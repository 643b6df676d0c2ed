// Copies strided boxes within one device's memory: to pack, unpack, stage and resize.
#pragma once

#include <cstdint>

#include "kernels/abi.h"

struct CUstream_st;

namespace gridloomd {

// In units of 1, 2, 4, 8 or 16 bytes. An element of several units takes an axis of its own.
struct BoxCopy {
  static constexpr int max_axes = gridloom::abi::max_axes + 1;

  const char* from;
  char* to;
  int unit;
  int axes;  // the last is the innermost
  std::int64_t count[max_axes];
  std::int64_t from_stride[max_axes];  // in bytes
  std::int64_t to_stride[max_axes];
  const std::int64_t* positions;  // unless null, where to read along the first axis
};

// Queues the copies on a CUDA stream, many to a launch. None may write what another reads.
void copy_boxes_on_gpu(const BoxCopy* copies, int count, CUstream_st* stream);

}  // namespace gridloomd
