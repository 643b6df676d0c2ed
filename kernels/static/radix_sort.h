// Sorts one line of numbers on a GPU, with CUB.
#pragma once

#include <functional>

#include "kernels/static/sort_keys.h"

struct CUstream_st;

namespace gridloomd {

// Device memory that lasts as long as the work that is queued with it.
using TakeScratch = std::function<char*(std::int64_t bytes)>;

void radix_sort(const SortJob& job, const TakeScratch& scratch, CUstream_st* stream);

// CUB's sorts take long to compile, so they have files of their own. The second overwrites its
// keys and their places.
template <class Key>
void sort_keys(const Key* keys, Key* sorted, std::int64_t count, const TakeScratch& scratch,
               CUstream_st* stream);
template <class Key>
void sort_pairs(Key* keys, std::int64_t* places, std::int64_t* order, std::int64_t count,
                const TakeScratch& scratch, CUstream_st* stream);

}  // namespace gridloomd
