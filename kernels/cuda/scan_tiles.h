// Scans contiguous lines in one pass over memory, a tile for each block.
//
// A block publishes its tile's sum, and then needs the sum of all the tiles before it. Tiles form
// teams of as many as a block has threads. A block adds up the sums of the earlier tiles of its
// team, a thread for each, behind what the last tile of the team before has published. So the
// grouping never depends on timing.
#pragma once

#include "kernels/algorithms/jobs.h"
#include "kernels/cuda/totals.h"

namespace gridloom {

// Each word has 32 bits of the value, and a mark that they have come. It starts as zeros.
template <class T>
struct Slot {
  static constexpr int parts = (sizeof(T) + 3) / 4;
  volatile Word words[parts];

  GRIDLOOM_INLINE void publish(const T& value) {
    unsigned bits[parts] = {};
    memcpy(bits, &value, sizeof value);
    for (int i = 0; i < parts; ++i) words[i] = Word{1} << 32 | bits[i];
  }
  // Gives up if a block has failed, and so will never publish.
  GRIDLOOM_INLINE T await() const {
    unsigned bits[parts];
    for (int i = 0; i < parts; ++i) {
      Word word;
      for (unsigned tries = 1; (word = words[i]) == 0; ++tries) {
        if (tries % 65536 == 0 && peek(reinterpret_cast<int*>(&running_fault->kind)) != 0)
          abandon();
      }
      bits[i] = unsigned(word);
    }
    return from_bytes<T>(bits);
  }
};

template <class T, class Op>
struct Scanned {
  T before, all;

  // Each run of so many lanes is scanned by itself.
  static GRIDLOOM_INLINE Scanned over_warp(T value, int lanes = 32) {
    const int lane = threadIdx.x % 32, place = lane & (lanes - 1);
    GRIDLOOM_UNROLL
    for (int distance = 1; distance < 32; distance *= 2) {
      if (distance >= lanes) break;
      const T earlier = shuffled(value, lane - distance);
      if (place >= distance) value = Op{}(earlier, value);
    }
    const T before = shuffled(value, lane - 1);
    return {place == 0 ? Folded<T, Op>::neutral() : before, shuffled(value, lane | (lanes - 1))};
  }

  // Of one value for each warp. `Use` keeps two uses' shared memory apart.
  template <int Use>
  static GRIDLOOM_INLINE Scanned over_block(T value) {
    constexpr int warps = abi::threads_per_block / 32;
    __shared__ __align__(16) char of_warp[warps][sizeof(T)];
    if (threadIdx.x % 32 == 0) *reinterpret_cast<T*>(of_warp[threadIdx.x / 32]) = value;
    __syncthreads();
    Scanned result{Folded<T, Op>::neutral(), Folded<T, Op>::neutral()};
    GRIDLOOM_UNROLL
    for (int warp = 0; warp < warps; ++warp) {
      if (warp == threadIdx.x / 32) result.before = result.all;
      result.all = Op{}(result.all, *reinterpret_cast<T*>(of_warp[warp]));
    }
    return result;
  }
};

// Blocks spend long waiting for each other, and memory would stand idle meanwhile. So each has the
// cache fetch a tile that a later one will read.
GRIDLOOM_INLINE void prefetch_later_tile(const abi::Scan& job, int tile_bytes, int size) {
#if __CUDA_ARCH__ >= 900
  const unsigned later = blockIdx.x + 128, line = later / unsigned(job.parts);
  if (threadIdx.x % 32 != 0 || later >= gridDim.x) return;
  const int share = tile_bytes / (abi::threads_per_block / 32);
  const Int start = Int{later - line * unsigned(job.parts)} * tile_bytes + threadIdx.x / 32 * share;
  const int bytes = int(lesser<Int>(job.along.count[0] * size - start, share)) & -16;
  const Word address = (job.from + job.across.at(line).from + start) & ~Word{15};
  if (bytes > 0)
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" : : "l"(address), "r"(bytes));
#endif
}

// The partials hold two slots for each tile.
template <class Input, class T, class Op>
GRIDLOOM_INLINE void scan_tile(const abi::Scan& job) {
  using Scan = Scanned<T, Op>;
  constexpr int items = abi::Scan::items_per_thread(sizeof(T)), team = abi::threads_per_block;
  constexpr int pack = lesser(items, 4), rounds = items / pack;
  const T identity = Folded<T, Op>::neutral();

  // Blocks start in order, so those that a block waits for have started.
  const unsigned line = blockIdx.x / unsigned(job.parts),
                 tile = blockIdx.x - line * unsigned(job.parts);
  const abi::Walk::Offsets offsets = job.across.at(line);
  const Int first =
      Int{tile} * team * items + threadIdx.x / 32 * 32 * items + threadIdx.x % 32 * pack;
  const int left = int(lesser<Int>(job.along.count[0] - first, 32 * items));
  const Input* const from =
      reinterpret_cast<const Input*>(in_main_memory(job.from + offsets.from)) + first;
  T* const to = reinterpret_cast<T*>(in_main_memory(job.to + offsets.to)) + first;
  const bool is_packed = left > (rounds - 1) * 32 * pack + pack &&
                         Word(from) % alignof(Pack<Input, pack>) == 0 &&
                         Word(to) % alignof(Pack<T, pack>) == 0;

  prefetch_later_tile(job, team * items * sizeof(Input), sizeof(Input));
  Pack<Input, pack> loaded[rounds];
  GRIDLOOM_UNROLL
  for (int round = 0; round < rounds; ++round) {
    if (is_packed)
      loaded[round] = *reinterpret_cast<const Pack<Input, pack>*>(from + round * 32 * pack);
    GRIDLOOM_UNROLL
    for (int i = 0; i < pack; ++i) {
      if (!is_packed && round * 32 * pack + i < left)
        loaded[round].at[i] = from[round * 32 * pack + i];
    }
  }

  Pack<T, pack> values[rounds];
  T of_warp = identity;
  GRIDLOOM_UNROLL
  for (int round = 0; round < rounds; ++round) {
    T own = identity;
    GRIDLOOM_UNROLL
    for (int i = 0; i < pack; ++i) {
      const T sum = round * 32 * pack + i < left ? Op{}(own, T(loaded[round].at[i])) : own;
      values[round].at[i] = job.exclusive ? own : sum;
      own = sum;
    }
    const Scan scanned = Scan::over_warp(own);
    const T before = Op{}(of_warp, scanned.before);
    GRIDLOOM_UNROLL
    for (T& value : values[round].at) value = Op{}(before, value);
    of_warp = Op{}(of_warp, scanned.all);
  }
  const Scan in_tile = Scan::template over_block<0>(of_warp);

  Slot<T>* const sums = reinterpret_cast<Slot<T>*>(job.partials) + Int{line} * 2 * job.parts;
  Slot<T>* const ends = sums + job.parts;
  const unsigned place = tile % team;
  if (threadIdx.x == 0) sums[tile].publish(in_tile.all);
  T earlier = identity;
  if (threadIdx.x == 0 && tile >= team) earlier = ends[tile / team - 1].await();
  if (threadIdx.x > 0 && threadIdx.x <= place)
    earlier = sums[tile - place + threadIdx.x - 1].await();
  const T before_tile = Scan::template over_block<1>(Scan::over_warp(earlier).all).all;
  if (threadIdx.x == 0) {
    const T end = Op{}(before_tile, in_tile.all);
    if (place + 1 == team) ends[tile / team].publish(end);
    if (tile + 1 == job.parts && job.other != 0)
      *reinterpret_cast<T*>(job.other + offsets.other) = end;
  }

  const T before = Op{}(before_tile, in_tile.before);
  GRIDLOOM_UNROLL
  for (int round = 0; round < rounds; ++round) {
    GRIDLOOM_UNROLL
    for (int i = 0; i < pack; ++i) {
      values[round].at[i] = Op{}(before, values[round].at[i]);
      if (!is_packed && round * 32 * pack + i < left)
        to[round * 32 * pack + i] = values[round].at[i];
    }
    if (is_packed) *reinterpret_cast<Pack<T, pack>*>(to + round * 32 * pack) = values[round];
  }
}

}  // namespace gridloom
