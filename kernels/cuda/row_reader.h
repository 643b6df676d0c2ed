// How a GPU's thread reads its own Row.
#pragma once

#include "kernels/api/support.h"

namespace gridloom {

// Reads a row that is made of aligned packs of 16 bytes. Threads' rows lie far apart, so an access
// costs the same whatever its width, and a row does not stay in the cache. So this keeps 128 bytes,
// which eight lanes fetch in one access if their warp is together.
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
        length >= held&& __ballot_sync(__activemask(), left >= held) == ~0U
            ? fetch_together(start)
            : fetch_alone(start, left);
      }
      choose(pack, words, unsigned(j) / per_pack);
    }
    int element[sizeof(T) / 4];
    choose(element, pack, int(j));
    return from_bytes<T>(element);
  }

 private:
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
  GRIDLOOM_INLINE void fetch_together(const int4* start) {
    const int lane = threadIdx.x % packs;
    GRIDLOOM_UNROLL
    for (int i = 0; i < packs; ++i)
      fetch(i, reinterpret_cast<const int4*>(__shfl_sync(~0U, Word(start), i, packs)) + lane);
    each<3>([&]<int Level>(Number<Level>) {
      constexpr int gap = 4 << Level;
      const bool is_upper = lane >> Level & 1;
      GRIDLOOM_UNROLL
      for (int i = 0; i < 4 * packs; ++i) {
        if (i & gap) continue;
        const int low = words[i], high = words[i + gap];
        const int taken = __shfl_xor_sync(~0U, is_upper ? low : high, 1 << Level);
        words[i] = is_upper ? taken : low;
        words[i + gap] = is_upper ? high : taken;
      }
    });
  }
};

}  // namespace gridloom
