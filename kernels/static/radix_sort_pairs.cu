#include <cub/device/device_radix_sort.cuh>

#include "kernels/static/radix_sort.h"

namespace gridloomd {

template <class Key>
void sort_pairs(Key* keys, std::int64_t* places, std::int64_t* order, std::int64_t count,
                const TakeScratch& scratch, CUstream_st* stream) {
  cub::DoubleBuffer<Key> key_buffers(keys, reinterpret_cast<Key*>(scratch(count * sizeof(Key))));
  cub::DoubleBuffer<std::int64_t> buffers(places, order);
  std::size_t bytes = 0;
  for (const bool runs : {false, true})
    cub::DeviceRadixSort::SortPairs(runs ? scratch(bytes) : nullptr, bytes, key_buffers, buffers,
                                    count, 0, 8 * sizeof(Key), stream);
  if (buffers.Current() != order)
    cudaMemcpyAsync(order, places, count * sizeof *order, cudaMemcpyDefault, stream);
}

template void sort_pairs(std::int32_t*, std::int64_t*, std::int64_t*, std::int64_t,
                         const TakeScratch&, CUstream_st*);
template void sort_pairs(std::int64_t*, std::int64_t*, std::int64_t*, std::int64_t,
                         const TakeScratch&, CUstream_st*);

}  // namespace gridloomd
