#include "kernels/static/radix_sort_keys.cuh"

namespace gridloomd {

template void sort_keys(const std::int32_t*, std::int32_t*, std::int64_t, const TakeScratch&,
                        CUstream_st*);
template void sort_keys(const std::int64_t*, std::int64_t*, std::int64_t, const TakeScratch&,
                        CUstream_st*);

}  // namespace gridloomd
