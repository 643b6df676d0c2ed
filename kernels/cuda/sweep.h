// The GPU's loop over a box of points.
//
// The box is cut into tiles, one block each. A thread takes several points along the `march` axis:
// it loads for all of them, evaluates all, then stores, so that enough loads are in flight to fill
// the memory bus. Along an outer axis its points are adjacent, and a stencil's reads overlap in
// registers; along the innermost they lie a block's width apart, so that warps read whole lines.
#pragma once

#include "kernels/cuda/totals.h"
#include "kernels/pass/window.h"

namespace gridloom {

template <class Pass>
struct Sweep {
  static constexpr int march = Pass::march, unroll = Pass::unroll;
  using Where = Position<Pass::axes>;

  static GRIDLOOM_INLINE void run(const typename Pass::Arguments& arguments) {
    const abi::Header& header = arguments.header;
    enter(header);
    await_earlier_work();
    if (is_called_off(header)) return;
    typename Pass::Totals totals{};
    const Sweep sweep{header, arguments.words, totals};
    if constexpr (Pass::partial_size == 0 && !Pass::scatters) {
      sweep.visit_tile(blockIdx.x);
    } else {
      Pass::open(header, arguments.words);
      for (unsigned tile = blockIdx.x; tile < header.tile_count; tile += gridDim.x) {
        sweep.visit_tile(tile);
      }
      Pass::close(header, arguments.words);
      hand_in<Pass>(totals, header, arguments.words);
    }
  }

  // How many points apart a thread's points are.
  GRIDLOOM_INLINE int gap() const {
    return march == Pass::inner ? 1 << header.thread_bits[march] : 1;
  }
  GRIDLOOM_INLINE Where nth(Where where, int n) const {
    where.at[march] += n * gap() * Pass::step(header, march);
    return where;
  }

  GRIDLOOM_INLINE void visit_tile(unsigned tile) const {
    Where where;
    unsigned thread = threadIdx.x;
    int left = 0;  // points from this thread's first to the end of the march axis
    bool present = true, inside = true;
    // A box has at most 2^30 points, so positions within it fit in 32 bits.
    each<Pass::axes>([&]<int Level>(Number<Level>) {
      constexpr int axis = Pass::template axis_at<Pass::axes - 1 - Level>;
      constexpr int radius = Pass::template radius<axis>;
      constexpr int taken = axis == march ? unroll : 1;
      unsigned place = tile;
      if (Level + 1 < Pass::axes) {
        const unsigned tiles = header.tiles[axis];
        tile = tiles == header.tile_count ? 0 : tile / tiles;
        place -= tile * tiles;
      }
      const int bits = header.thread_bits[axis];
      const unsigned lane = thread & ((1u << bits) - 1);
      thread >>= bits;
      const int i =
          axis == Pass::inner ? (place * taken << bits) + lane : ((place << bits) + lane) * taken;
      where.at[axis] = header.first[axis] + i * Pass::step(header, axis);
      present &= i < int(header.count[axis]);
      if (axis == march) left = int(header.count[axis]) - i;
      if (radius > 0) {
        const Int last = axis == march ? nth(where, unroll - 1).at[axis] : where.at[axis];
        inside &= where.at[axis] >= radius && last + radius < header.extent[axis];
      }
    });
    present &= thread == 0;

    // A warp stays together: one thread near an edge would otherwise make it run twice.
    if constexpr (Pass::has_windows) inside = __all_sync(~0u, inside || !present);
    if (!present) return;
    if constexpr (Pass::pack > 1) {
      const int lane = threadIdx.x & (gap() - 1);
      if (header.packed && left + lane >= unroll * gap()) {
        where.at[march] += lane * (Pass::pack - 1);
        return visit_packs(where);
      }
    }
    if (unroll > 1 && left <= (unroll - 1) * gap()) {
      constexpr int few = Pass::has_windows ? 1 : lesser(unroll, 4);
#pragma unroll 1
      for (int n = 0; n * gap() < left; n += few) {
        visit<false, few, false>(nth(where, n), left - n * gap());
      }
    } else if (inside) {
      visit<true, unroll, true>(where, left);
    } else if constexpr (Pass::has_windows) {
      visit<false, unroll, true>(where, left);
    }
  }

  // Evaluates N points or, unless `All`, those of them that lie within `left`.
  template <bool Inside, int N, bool All>
  GRIDLOOM_INLINE void visit(Where where, int left) const {
    typename Pass::Registers held[N];
    const auto exists = [&](int n) { return All || n == 0 || n * gap() < left; };
    const auto point = [&](int n) {
      using Point = typename Pass::template Point<Inside>;
      return Pass::stepped ? Point{header, words, nth(where, n)}
                           : Point{header, words, where, n * gap()};
    };
    GRIDLOOM_UNROLL
    for (int n = 0; n < N; ++n) {
      if (exists(n)) Pass::load(held[n], point(n));
    }
    GRIDLOOM_UNROLL
    for (int n = 0; n < N; ++n) {
      if (exists(n)) Pass::evaluate(held[n], totals, point(n));
    }
    GRIDLOOM_UNROLL
    for (int n = 0; n < N; ++n) {
      if (exists(n)) Pass::store(held[n], point(n));
    }
    add_terms(held, exists);
  }

  // A whole tile of a pass without Near, whose arrays are all aligned.
  GRIDLOOM_INLINE void visit_packs(Where where) const {
    constexpr int pack = Pass::pack;
    typename Pass::Registers held[unroll];
    const auto point = [&](int n) {
      return typename Pass::template Point<true>{header, words, where,
                                                 n / pack * pack * gap() + n % pack};
    };
    const auto each_pack = [&](auto action) {
      each<Pass::fields>([&]<int I>(Number<I> field) {
        using F = typename Pass::template FieldAt<I>;
        GRIDLOOM_UNROLL
        for (int n = 0; n < unroll; n += pack) action(field, F{}, n);
      });
    };
    each_pack([&]<int I, class F>(Number<I>, F, int n) {
      Pack<typename F::Held, pack> values;
      if constexpr (F::is_element) F::load_pack(values, point(n));
      GRIDLOOM_UNROLL
      for (int i = 0; i < pack; ++i) {
        if constexpr (!F::is_element) F::load(values.at[i], point(n + i));
        get<I>(held[n + i]) = values.at[i];
      }
    });
    GRIDLOOM_UNROLL
    for (int n = 0; n < unroll; ++n) Pass::evaluate(held[n], totals, point(n));
    each_pack([&]<int I, class F>(Number<I>, F, int n) {
      Pack<typename F::Held, pack> values;
      GRIDLOOM_UNROLL
      for (int i = 0; i < pack; ++i) values.at[i] = get<I>(held[n + i]);
      if constexpr (F::is_element) F::store_pack(values, point(n));
    });
    add_terms(held, [](int) { return true; });
  }

  template <int N>
  GRIDLOOM_INLINE void add_terms(typename Pass::Registers (&held)[N], auto exists) const {
    Pass::each_accumulator([&]<int I, class F>(Number<I>, F) {
      typename F::Value terms[N];
      GRIDLOOM_UNROLL
      for (int n = 0; n < N; ++n)
        terms[n] = exists(n) ? get<I>(held[n]).value : F::Total::neutral();
      get<I>(totals).add(terms);
    });
  }

  const abi::Header& header;
  const Word* words;
  typename Pass::Totals& totals;
};

}  // namespace gridloom

// Told that one block is enough, the assembler spends registers on keeping many loads in flight.
#define GRIDLOOM_ENTRIES(name, Pass)                                       \
  GRIDLOOM_EXPORT void __launch_bounds__(gridloom::abi::threads_per_block, \
                                         Pass::is_irregular ? 1 : 0)       \
      name(const __grid_constant__ Pass::Arguments given) {                \
    gridloom::Sweep<Pass>::run(given);                                     \
  }                                                                        \
  GRIDLOOM_FOLD_ENTRY(name, Pass)
