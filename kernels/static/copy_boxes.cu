#include <algorithm>

#include "kernels/static/copy_boxes.h"

namespace gridloomd {
namespace {

constexpr int threads = 256;
constexpr int most_blocks = 2048;

// As many as fit in a kernel's parameters.
struct Batch {
  static constexpr int capacity = 16;
  BoxCopy copies[capacity];
  std::int64_t units[capacity];
};

// `Index` is 32 bits wide where that is enough, because division is much faster then.
template <class Unit, class Index>
__device__ void copy_units(const BoxCopy& copy, Index units) {
#pragma unroll 4
  for (Index i = blockIdx.x * threads + threadIdx.x; i < units; i += gridDim.x * threads) {
    Index rest = i;
    std::int64_t from = 0, to = 0;
    for (int axis = copy.axes - 1; axis > 0; --axis) {
      const Index count = copy.count[axis], at = rest % count;
      rest /= count;
      from += at * copy.from_stride[axis];
      to += at * copy.to_stride[axis];
    }
    *reinterpret_cast<Unit*>(copy.to + to + rest * copy.to_stride[0]) =
        __ldg(reinterpret_cast<const Unit*>(
            copy.from + from +
            (copy.positions ? copy.positions[rest] : std::int64_t{rest}) * copy.from_stride[0]));
  }
}

template <class Index>
__global__ void gridloom_copy_boxes(const __grid_constant__ Batch batch) {
  const BoxCopy& copy = batch.copies[blockIdx.y];
  const Index units = batch.units[blockIdx.y];
  switch (copy.unit) {
    case 1: return copy_units<char>(copy, units);
    case 2: return copy_units<short>(copy, units);
    case 4: return copy_units<int>(copy, units);
    case 8: return copy_units<int2>(copy, units);
    default: return copy_units<int4>(copy, units);
  }
}

}  // namespace

void copy_boxes_on_gpu(const BoxCopy* copies, int count, CUstream_st* stream) {
  for (int first = 0; first < count; first += Batch::capacity) {
    Batch batch{};
    const int size = std::min(count - first, int{Batch::capacity});
    std::int64_t most = 0;
    for (int i = 0; i < size; ++i) {
      const BoxCopy& copy = batch.copies[i] = copies[first + i];
      batch.units[i] = 1;
      for (int axis = 0; axis < copy.axes; ++axis) batch.units[i] *= copy.count[axis];
      most = std::max(most, batch.units[i]);
    }
    const dim3 grid(std::min<std::int64_t>((most + threads - 1) / threads, most_blocks), size);
    if (most < std::int64_t{1} << 31) {
      gridloom_copy_boxes<std::uint32_t><<<grid, threads, 0, stream>>>(batch);
    } else {
      gridloom_copy_boxes<std::int64_t><<<grid, threads, 0, stream>>>(batch);
    }
  }
}

}  // namespace gridloomd
