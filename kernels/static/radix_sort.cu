#include <algorithm>

#include "kernels/static/radix_sort.h"

namespace gridloomd {
namespace {

using Int = std::int64_t;

template <class Action>
__global__ void gridloom_for_each(Int count, Action action) {
  for (Int i = Int{blockIdx.x} * blockDim.x + threadIdx.x; i < count;
       i += Int{gridDim.x} * blockDim.x)
    action(i);
}

template <class Action>
void for_each(Int count, cudaStream_t stream, Action action) {
  gridloom_for_each<<<std::min<Int>((count + 255) / 256, 1 << 20), 256, 0, stream>>>(count, action);
}

template <class Bits, class Key>
void sort_with_order(const SortJob& job, SortKeys<Bits, Key> rule, const TakeScratch& scratch,
                     cudaStream_t stream) {
  const auto* const values = reinterpret_cast<const Bits*>(job.values);
  auto* const keys = reinterpret_cast<Key*>(scratch(job.length * sizeof(Key)));
  auto* const places = reinterpret_cast<Int*>(scratch(job.length * sizeof(Int)));
  for_each(job.length, stream, [=] __device__(Int i) {
    keys[i] = rule.key(values[i], true);
    places[i] = i;
  });
  sort_pairs(keys, places, job.order, job.length, scratch, stream);
  auto* const sorted = reinterpret_cast<Bits*>(job.sorted);
  const Int* const order = job.order;
  if (sorted)
    for_each(job.length, stream,
             [=] __device__(Int i) { sorted[i] = rule.canonical(values[order[i]]); });
}

// CUB keeps -0 and +0 in their order, but puts NaNs at both ends, by their bits.
template <class Bits, class Key>
void sort_floats(const SortJob& job, SortKeys<Bits, Key> rule, const TakeScratch& scratch,
                 cudaStream_t stream) {
  using Float = std::conditional_t<sizeof(Bits) == 4, float, double>;
  const auto* const values = reinterpret_cast<const Bits*>(job.values);
  auto* const sorted = reinterpret_cast<Bits*>(job.sorted);
  char* room = nullptr;
  const auto sort = [&](const Bits* from) {
    sort_keys(
        reinterpret_cast<const Float*>(from), reinterpret_cast<Float*>(sorted), job.length,
        [&](Int bytes) { return room = room ? room : scratch(bytes); }, stream);
  };
  if (!job.descending) {
    sort(values);
    Bits ends[2];
    cudaMemcpyAsync(ends, sorted, sizeof(Bits), cudaMemcpyDefault, stream);
    cudaMemcpyAsync(ends + 1, sorted + job.length - 1, sizeof(Bits), cudaMemcpyDefault, stream);
    cudaStreamSynchronize(stream);
    if (std::max<Bits>(ends[0] & ~rule.sign, ends[1] & ~rule.sign) <= rule.infinity) return;
  }
  const Bits flip = job.descending ? rule.sign : 0;
  auto* const copy = reinterpret_cast<Bits*>(scratch(job.length * sizeof(Bits)));
  for_each(job.length, stream,
           [=] __device__(Int i) { copy[i] = rule.canonical(values[i]) ^ flip; });
  sort(copy);
  if (job.descending) for_each(job.length, stream, [=] __device__(Int i) { sorted[i] ^= flip; });
}

template <class Bits, class Key>
void sort(const SortJob& job, SortKeys<Bits, Key> rule, const TakeScratch& scratch,
          cudaStream_t stream) {
  if (job.order) return sort_with_order(job, rule, scratch, stream);
  if constexpr (sizeof(Bits) == sizeof(Key)) {
    if (rule.is_float) return sort_floats(job, rule, scratch, stream);
    if (job.kind == 'i' && !job.descending)
      return sort_keys(reinterpret_cast<const Key*>(job.values), reinterpret_cast<Key*>(job.sorted),
                       job.length, scratch, stream);
  }
  const auto* const values = reinterpret_cast<const Bits*>(job.values);
  auto* const sorted = reinterpret_cast<Bits*>(job.sorted);
  auto* const keys = reinterpret_cast<Key*>(scratch(2 * job.length * sizeof(Key)));
  Key* const sorted_keys = keys + job.length;
  for_each(job.length, stream, [=] __device__(Int i) { keys[i] = rule.key(values[i], false); });
  sort_keys(keys, sorted_keys, job.length, scratch, stream);
  for_each(job.length, stream, [=] __device__(Int i) { sorted[i] = rule.bits(sorted_keys[i]); });
}

}  // namespace

void radix_sort(const SortJob& job, const TakeScratch& scratch, CUstream_st* stream) {
  with_sort_keys(job, [&](auto rule) { sort(job, rule, scratch, stream); });
}

}  // namespace gridloomd
