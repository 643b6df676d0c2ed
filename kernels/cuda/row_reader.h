#pragma once

#include "kernels/api/support.h"

namespace gridloom {

GRIDLOOM_INLINE void expect_row(Word, Int) {}

// Reads a row that is made of aligned packs of 16 bytes. Threads' rows lie far apart, so an access
// costs the same whatever its width, and a row does not stay in the cache. So this keeps 128 bytes,
// which eight lanes fetch in one access.
template <class T>
struct RowReader {
  static constexpr int packs = 8, per_pack = 16 / sizeof(T), held = packs * per_pack;
  Int last = -1;  // the element that was read last
  int words[4 * packs], pack[4];

  GRIDLOOM_INLINE T read(const char* row, Int j, Int length) {
    const Word moved = j ^ last;
    last = j;
    if (moved >= per_pack) {
      const Int first = j & -held, left = length - first;
      const int4* const start = reinterpret_cast<const int4*>(row + first * sizeof(T));
      if (moved >= held) {
        const unsigned lanes = length >= held ? __ballot_sync(__activemask(), left >= held) : 0;
        if (lanes == ~0U) {
          fetch_together(start, lanes, lane(), [](int rank) { return rank; });
        } else if (length < least_ragged || left < held || !fetch_in_teams(start, lanes)) {
          fetch_alone(start, left);
        }
      }
      choose(pack, words, unsigned(j) / per_pack);
    }
    int element[sizeof(T) / 4];
    choose(element, pack, int(j));
    return from_bytes<T>(element);
  }

 private:
  // A loop over shorter rows is unrolled, where more ways to fetch would take long to compile.
  static constexpr int least_ragged = 4 * held;

  static GRIDLOOM_INLINE int lane() { return threadIdx.x % 32; }
  // Registers cannot be indexed, so each of the index's low bits chooses between halves.
  template <int Few, int Many>
  static GRIDLOOM_INLINE void choose(int (&part)[Few], const int (&all)[Many], unsigned index) {
    if constexpr (Few == Many) {
      memcpy(part, all, sizeof part);
    } else {
      int half[Many / 2];
      GRIDLOOM_UNROLL
      for (int i = 0; i < Many / 2; ++i) {
        const int low = all[i], high = all[Many / 2 + i];
        half[i] = index & Many / 2 / Few ? high : low;
      }
      choose(part, half, index);
    }
  }

  GRIDLOOM_INLINE void fetch(int i, const int4* from) {
    memcpy(words + 4 * i, &lvalue(__ldcs(from)), 16);
  }

  GRIDLOOM_INLINE void fetch_alone(const int4* start, Int left) {
    // The assembler puts a load off until its first use, so here is one. It cannot know this is 0.
    int nothing = int(Word(start) >> 63);
    GRIDLOOM_UNROLL
    for (int i = 0; i < packs; ++i) {
      fetch(i, start + (i * per_pack < left ? i : 0));
      nothing &= words[4 * i] & words[4 * i + 1] & words[4 * i + 2] & words[4 * i + 3];
    }
    words[0] |= nothing;
  }

  // Each lane fetches one pack for each of the eight, and then they transpose what they hold.
  GRIDLOOM_INLINE void fetch_together(const int4* start, unsigned lanes, int rank, auto lane_at) {
    GRIDLOOM_UNROLL
    for (int i = 0; i < packs; ++i)
      fetch(i, reinterpret_cast<const int4*>(
                   __shfl_sync(lanes, Word(start), lane_at(rank & -packs | i))) +
                   rank % packs);
    each<3>([&]<int Level>(Number<Level>) {
      constexpr int gap = 4 << Level;
      const bool is_upper = rank >> Level & 1;
      const int partner = lane_at(rank ^ 1 << Level);
      GRIDLOOM_UNROLL
      for (int i = 0; i < 4 * packs; ++i) {
        if (i & gap) continue;
        const int low = words[i], high = words[i + gap];
        const int taken = __shfl_sync(lanes, is_upper ? low : high, partner);
        words[i] = is_upper ? taken : low;
        words[i + gap] = is_upper ? high : taken;
      }
    });
  }

  // Where rows end early, the lanes that are left go in eights. Returns false for those left over.
  GRIDLOOM_INLINE bool fetch_in_teams(const int4* start, unsigned lanes) {
    const int rank = __popc(lanes & ((1U << lane()) - 1));
    const unsigned teams = __ballot_sync(lanes, rank < (__popc(lanes) & -packs));
    if ((teams >> lane() & 1) == 0) return false;
    unsigned rest = teams;
    for (int i = 0; i < (rank & -packs); ++i) rest &= rest - 1;
    Word members = 0;  // of this lane's team, a byte each
    GRIDLOOM_UNROLL
    for (int i = 0; i < packs; ++i, rest &= rest - 1) members |= Word(__ffs(rest) - 1) << 8 * i;
    fetch_together(start, teams, rank,
                   [&](int other) { return int(members >> 8 * (other % packs)) & 31; });
    return true;
  }
};

}  // namespace gridloom
