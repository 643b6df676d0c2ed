// CUB's sort of keys alone.
#pragma once

#include <cub/device/device_radix_sort.cuh>

#include "kernels/static/radix_sort.h"

namespace gridloomd {

template <class Key>
void sort_keys(const Key* keys, Key* sorted, std::int64_t count, const TakeScratch& scratch,
               CUstream_st* stream) {
  std::size_t bytes = 0;
  for (const bool runs : {false, true})
    cub::DeviceRadixSort::SortKeys(runs ? scratch(bytes) : nullptr, bytes, keys, sorted, count, 0,
                                   8 * sizeof(Key), stream);
}

}  // namespace gridloomd
