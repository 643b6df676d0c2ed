// Stores wide records, which lanes would write a word at a time, each to a sector of its own.
#pragma once

#include "kernels/api/support.h"

namespace gridloom {

template <class T>
concept WideRecord = sizeof(T) > 16 && sizeof(T) % 8 == 4 && sizeof(T) <= 128;

// Collective over a warp, whose lanes' places follow each other. They trade words, so that each
// access is to 32 in a row. That is one shuffle for each word, because their number is odd.
template <WideRecord T>
GRIDLOOM_INLINE void store_together(T* place, const T& value, bool is_wanted) {
  constexpr unsigned words = sizeof(T) / 4,
                     inverse = Word{words} * words * words * words * words * words * words % 32;
  const unsigned lane = threadIdx.x % 32, wanted = __ballot_sync(~0U, is_wanted);
  int own[words];
  memcpy(own, &value, sizeof value);
  GRIDLOOM_UNROLL
  for (unsigned i = 0; i < words; ++i) own[i] = __shfl_sync(~0U, own[i], (lane - i) * inverse);
  // This lane now has the warp's words lane, lane + 32 and so on, each by its place in its record.
  GRIDLOOM_UNROLL
  for (unsigned turn = 1; turn < words; turn *= 2) {
    int turned[words];
    GRIDLOOM_UNROLL
    for (unsigned i = 0; i < words; ++i) {
      const int near = own[i], far = own[(i + turn) % words];
      turned[i] = lane % words & turn ? far : near;
    }
    memcpy(own, turned, sizeof own);
  }
  int* const first = reinterpret_cast<int*>(place - lane) + lane;
  GRIDLOOM_UNROLL
  for (unsigned i = 0; i < words; ++i) {
    if (wanted >> (32 * i + lane) / words & 1) first[32 * i] = own[32 * i % words];
  }
}

template <class T>
GRIDLOOM_INLINE void store_element(T* place, const T& value) {
  if constexpr (WideRecord<T>) {
    const Word first = Word(place - threadIdx.x % 32);
    if (__activemask() == ~0U && __all_sync(~0U, first == __shfl_sync(~0U, first, 0)))
      return store_together(place, value, true);
  }
  *place = value;
}

}  // namespace gridloom
