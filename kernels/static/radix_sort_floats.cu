#include "kernels/static/radix_sort_keys.cuh"

namespace gridloomd {

template void sort_keys(const float*, float*, std::int64_t, const TakeScratch&, CUstream_st*);
template void sort_keys(const double*, double*, std::int64_t, const TakeScratch&, CUstream_st*);

}  // namespace gridloomd
