// A chain of launches in one pass over memory, on a GPU.
//
// The chain is a list of stages, each a kernel call, that read and make values: versions of arrays.
// A tile spans rows and columns, and streams along the planes. In each tick it loads one plane of
// each input, and each stage makes one plane of its results, lagging far enough behind for the
// planes that it reads to exist. Only inputs and final results touch memory; a thread keeps the
// last few planes of every value, for its own small patch of the tile, in registers. It gets its
// neighbours' columns by shuffles and their rows through shared memory.
//
// Results go wrong from the tile's border inwards, by each stage's reach, so tiles overlap and
// store only their middle. Kernels thus run on values that are not real, and the planner admits
// only those that cannot fault, print, loop or index memory.
//
// A 2-D range has no rows, and each warp is a tile of its own. A small one has no planes instead:
// its tiles stay in registers from the first stage to the last. A 1-D range has only columns.
//
// A lone stage reads only what lies in memory. If it reaches far, its threads load their
// neighbours' cells through the cache, and its tiles do not overlap. It then asks the cache for
// each plane a tick early, and to drop first what no neighbour reads.
#pragma once

#include "kernels/cuda/stream_operands.h"
#include "kernels/cuda/totals.h"

namespace gridloom {

template <class P, abi::ValueShape Shape>
struct Value {
  using T = typename ElementOf<P>::type;
  static constexpr abi::ValueShape shape = Shape;
};

template <auto Kernel, abi::StageShape Shape, abi::UseShape... Uses>
struct Stage {};

// `Sums` is a Pass without calls, whose fields are the accumulators.
template <abi::StreamShape Shape, class Sums, class Values, class Stages>
struct Stream;

template <abi::StreamShape Shape, class Sums, class... Values, class... Stages>
struct Stream<Shape, Sums, List<Values...>, List<Stages...>> : Patch<Shape> {
  using Accumulators = Sums;
  using Own = Patch<Shape>;
  using Own::header, Own::chunk, Own::R, Own::C, Own::has_planes;
  template <int V>
  using ValueAt = At<V, Values...>;

  static constexpr abi::StreamShape shape = Shape;
  // One stage that reaches far in three axes.
  static constexpr bool is_deep_and_lone =
      sizeof...(Stages) == 1 && has_planes && Own::has_rows && Shape.ahead == 1;

  template <class V>
  struct Planes {
    using T = typename V::T;  // NVRTC 13.5 refuses this as a default argument
    T aged[V::shape.ages][R][C];
    T ahead[V::shape.load_word < 0 ? 1 : Shape.ahead][R][C];
    typename Own::template Cursor<T, V::shape.load_word, abi::read_word> source;
    typename Own::template Cursor<T, V::shape.store_word, abi::write_word> target;
  };
  typename Sums::Totals& totals;
  Tuple<Planes<Values>...> planes{};
  Rim<Shape> rim{};

  static GRIDLOOM_INLINE void run(const typename Sums::Arguments& given) {
    typename Sums::Totals totals{};
    if constexpr (Sums::partial_size == 0) {
      Stream{{given.header, given.words}, totals}.run_tiles(blockIdx.x);
    } else {
      for (unsigned block = blockIdx.x; block < given.header.tile_count; block += gridDim.x) {
        Stream{{given.header, given.words}, totals}.run_tiles(block);
        if constexpr (Own::has_rows) __syncthreads();
      }
      hand_in<Sums>(totals, given.header, given.words);
    }
  }

  GRIDLOOM_INLINE void run_tiles(unsigned block) {
    const bool has_tile = this->find_place(block);
    await_earlier_work();
    if (!has_tile) return;
    if constexpr (Shape.rim > 0) rim.start(*this);
    const int first = chunk.low + Shape.first_tick;
    each<sizeof...(Values)>([&]<int V>(Number<V>) {
      constexpr abi::ValueShape shape = ValueAt<V>::shape;
      if constexpr (shape.store_word >= 0) get<V>(planes).target.start(*this, first - shape.lag);
      if constexpr (shape.load_word >= 0) {
        get<V>(planes).source.start(*this, first - shape.lag);
        GRIDLOOM_UNROLL
        for (int i = 0; i < Shape.ahead; ++i) fetch<V>(first + i, i);
      }
    });
    if constexpr (!has_planes) {
      advance<false>(0, 0);
    } else if constexpr (!Shape.has_calm_loop) {
      loop<false>();
    } else {
      const bool is_near_edge =
          this->is_near_edge(first - Shape.last_tick) || this->is_near_edge(end());
      is_near_edge ? loop<false>() : loop<true>();
    }
  }

  GRIDLOOM_INLINE int end() const { return chunk.high + Shape.last_tick; }

  // `Calm` says that nothing in it is near an edge. Unrolling lets the compiler rename registers
  // where it would otherwise move whole planes.
  template <bool Calm>
  GRIDLOOM_INLINE void loop() {
#pragma unroll 1
    for (int tick = chunk.low + Shape.first_tick; tick < end(); tick += Shape.unroll) {
      GRIDLOOM_UNROLL
      for (int phase = 0; phase < Shape.unroll; ++phase)
        advance<Calm>(tick + phase, phase % Shape.ahead);
    }
  }

  template <bool Calm>
  GRIDLOOM_INLINE void advance(int tick, int slot) {
    each<sizeof...(Values)>([&]<int V>(Number<V>) {
      constexpr abi::ValueShape shape = ValueAt<V>::shape;
      auto& value = get<V>(planes);
      GRIDLOOM_UNROLL
      for (int age = shape.ages - 1; age > 0; --age) copy(value.aged[age], value.aged[age - 1]);
      if constexpr (!shape.is_result) {
        copy(value.aged[0], value.ahead[shape.load_word < 0 ? 0 : slot]);
        if constexpr (shape.load_word >= 0 && has_planes) fetch<V>(tick + Shape.ahead, slot);
        finish<V, Calm>(tick);
      }
    });
    (evaluate<Calm>(Stages{}, tick), ...);
    if constexpr (has_planes && ((Values::shape.slots > 0) || ...)) __syncthreads();
  }

  template <class T>
  static GRIDLOOM_INLINE void copy(T (&to)[R][C], const T (&from)[R][C]) {
    for_cells<R, C>([&](int r, int c) { to[r][c] = from[r][c]; });
  }

  template <int V, auto Kernel, abi::StageShape Of, abi::UseShape... Uses>
  static constexpr bool reaches(Stage<Kernel, Of, Uses...>) {
    bool found = false;
    for (int axis = 0; axis < abi::stream_axes; ++axis)
      found |= ((Uses.value == V && (Uses.below[axis] != 0 || Uses.above[axis] != 0)) || ...);
    return found;
  }

  template <int V>
  GRIDLOOM_INLINE void fetch(int tick, int slot) {
    // A lone stage needs no margin of what it reads only at its own points.
    constexpr bool has_margin = sizeof...(Stages) > 1 || (reaches<V>(Stages{}) || ...);
    const auto needed_in = [&](int tick) {
      const abi::Span span = has_margin ? header.tiling[abi::planes].readable : chunk;
      const bool is_needed =
          !has_planes || (within(tick - ValueAt<V>::shape.lag, span) & (tick < end()));
      return !is_needed ? 0 : has_margin ? this->readable : this->kept;
    };
    auto& value = get<V>(planes);
    if constexpr (Shape.rim > 0) value.source.expect_following(*this, needed_in(tick + 1));
    value.source.next(
        *this, needed_in(tick), [&]<class T, int N>(const Pack<T, N>& place, int r, int c) {
          const Pack<T, N> pack = Shape.rim > 0 && !has_margin ? read_once(&place) : place;
          GRIDLOOM_UNROLL
          for (int i = 0; i < N; ++i) value.ahead[slot][r][c + i] = pack.at[i];
        });
  }

  // Completes a value's newest plane, and passes it on.
  template <int V, bool Calm>
  GRIDLOOM_INLINE void finish(int tick) {
    if constexpr (V >= 0) {
      constexpr abi::ValueShape shape = ValueAt<V>::shape;
      auto& cells = get<V>(planes).aged[0];
      const int plane = tick - shape.lag;
      if constexpr (shape.store_word >= 0) {
        get<V>(planes).target.next(
            *this, within(plane, chunk) ? this->kept : 0, [&]<class P>(P& pack, int r, int c) {
              const P values = from_bytes<P>(&cells[r][c]);
              Shape.rim > 0 ? write_once(&pack, values) : void(pack = values);
            });
      }
      if constexpr (!Calm && shape.fill_word >= 0) {
        rarely(this->is_near_edge(plane), [&] { this->template fill<shape>(cells, plane); });
      }
      if constexpr (shape.slots > 0) this->template share<shape>(cells, plane);
    }
  }

  // Not a lambda: NVRTC 12.4 does not expand a lambda's packs in step with its function's.
  template <bool Calm, auto Kernel, abi::StageShape Of, abi::UseShape... Uses, int... I>
  GRIDLOOM_INLINE void invoke(Stage<Kernel, Of, Uses...>, Sequence<I...>, int plane) {
    Tuple<Operand<Stream, ParameterOf<Kernel, I>, Of, Uses, Calm>...> operands;
    (get<I>(operands).prepare(*this, plane), ...);
    for_cells<R, C>([&](int r, int c) {
      Kernel(lvalue(get<I>(operands).bind(*this, Spot<Shape, Of>{*this, plane, r, c}))...);
      (get<I>(operands).unbind(*this, Spot<Shape, Of>{*this, plane, r, c}), ...);
    });
    (get<I>(operands).finish(*this), ...);
  }

  template <bool Calm, auto Kernel, abi::StageShape Of, abi::UseShape... Uses>
  GRIDLOOM_INLINE void evaluate(Stage<Kernel, Of, Uses...> stage, int tick) {
    if constexpr (Of.barrier) __syncthreads();
    const int plane = tick - Of.lag;
    // Nothing reads what a lone stage makes in a tile's margin.
    if (!is_deep_and_lone ||
        (within(plane, chunk) && (Shape.rim > 0 || __any_sync(~0U, this->kept))))
      invoke<Calm>(stage, UpTo<sizeof...(Uses)>{}, plane);
    if constexpr (!Calm && Of.partial) {
      rarely(this->is_near_edge(plane), [&] { (restore<Of, Uses>(plane), ...); });
    }
    (finish<Uses.result, Calm>(tick), ...);
  }

  // Outside the call's range, a result is the earlier value.
  template <abi::StageShape Of, abi::UseShape Use>
  GRIDLOOM_INLINE void restore(int plane) {
    if constexpr (Use.result >= 0 && Use.value >= 0) {
      for_cells<R, C>([&](int r, int c) {
        auto& cell = get<Use.result>(planes).aged[0][r][c];
        const auto old = from_bits<Bare<decltype(cell)>>(plane_of<Use.value>(Of.lag)[r][c]);
        cell = Spot<Shape, Of>{*this, plane, r, c}.is_in_range() ? cell : old;
      });
    }
  }

  // The plane of a value that is this far behind the tick.
  template <int V>
  GRIDLOOM_INLINE auto& plane_of(int lag) {
    return get<V>(planes).aged[lag - ValueAt<V>::shape.lag];
  }
};

}  // namespace gridloom

#define GRIDLOOM_STREAM_ENTRY(name, Stream, threads, blocks)                \
  GRIDLOOM_EXPORT void __launch_bounds__(threads, blocks)                   \
      name(const __grid_constant__ Stream::Accumulators::Arguments given) { \
    Stream::run(given);                                                     \
  }                                                                         \
  GRIDLOOM_FOLD_ENTRY(name, Stream::Accumulators)
