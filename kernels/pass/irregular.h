// The fields for Row, Whole, Scatter, Random, Group and Shared. abi.h says what their words are.
#pragma once

#include "kernels/pass/fields.h"

namespace gridloom {

template <int N>
GRIDLOOM_INLINE Position<N> position_at(const auto* words) {
  return from_bytes<Position<N>>(words);
}

// What Row and Whole have in common.
template <class T, int N, int Word0, abi::IndexedShape Shape>
struct Indexed : Passive {
  static constexpr int constants = Word0 + abi::stride_word + N;

  static GRIDLOOM_INLINE Position<N> strides(const Word* words) {
    Position<N> strides = position_at<N>(words + Word0 + abi::stride_word);
    if (Shape.unit) strides.at[N - 1] = sizeof(T);
    return strides;
  }
  static GRIDLOOM_INLINE char* aligned(Word address) {
    return in_main_memory(Shape.aligned ? address & ~Word{15} : address);
  }
  // Of this point's row.
  static GRIDLOOM_INLINE Word first(const auto& visit) {
    return visit.words[Word0 + abi::read_word] +
           dot(visit.point(), position_at<N - 1>(visit.words + Word0 + abi::stride_word));
  }
  template <int Axis>
  static GRIDLOOM_INLINE Int extent(const Word* words) {
    return Shape.axes[Axis].extent > 0 ? Shape.axes[Axis].extent : Int(words[constants + Axis]);
  }
  static GRIDLOOM_INLINE Int length(const Word* words) { return extent<N - 1>(words); }
};

// `T` is the element type, and `N` the array's axes. An index array's field is one too.
template <class T, int N, int Word0, abi::IndexedShape Shape>
struct Rows : Indexed<T, N, Word0, Shape> {
  using Element = T;

  template <class U>
  static GRIDLOOM_INLINE Row<U> bind(Row<U>*, Nothing&, Nothing&, const auto& visit, int call,
                                     int parameter) {
    Int to_later = 0;
    if constexpr (N > 1 && Shape.unit) {
      each<N - 1>([&]<int A>(Number<A>) GRIDLOOM_INLINED {
        if (const Int stride = Rows::strides(visit.words).at[A]) to_later = 2 * stride;
      });
      expect_row(Rows::first(visit) + to_later, Rows::length(visit.words) * sizeof(T));
    }
    return {Rows::aligned(Rows::first(visit)),
            Rows::strides(visit.words).at[N - 1],
            Rows::length(visit.words),
            Shape.aligned && Shape.axes[N - 1].extent * sizeof(T) >= 16,
            visit.caller(call, parameter),
            to_later};
  }
};

// `List` is the Rows of its index array, or Nothing.
template <class T, int N, int Word0, abi::IndexedShape Shape, class List>
struct Anywhere : Indexed<T, N, Word0, Shape> {
  using Held = Int;
  static constexpr bool is_whole = true;

  static GRIDLOOM_INLINE void load(Int& last_entry, const auto&) { last_entry = -1; }

  template <class P>
  static GRIDLOOM_INLINE P bind(P*, Int& last_entry, Nothing&, const auto& visit, int call,
                                int parameter) {
    const Word* const own = visit.words + Anywhere::constants;

    P whole{Anywhere::aligned(visit.words[Word0 + abi::read_word]), Anywhere::strides(visit.words)};
    each<N>([&]<int A>(Number<A>) GRIDLOOM_INLINED {
      constexpr abi::IndexedShape::Axis axis = Shape.axes[A];
      Int start = 0;
      if constexpr (axis.follows >= 0)
        start = Word(visit.point().at[axis.follows]) / axis.divisor * axis.scale;
      whole.bounded[A] = axis.bounded;
      whole.low.at[A] = start + own[N + A];
      whole.high.at[A] = start + own[2 * N + A];
      whole.extents.at[A] = Anywhere::template extent<A>(visit.words);
    });
    if constexpr (!same<List, Nothing>) {
      constexpr int axes = sizeof(visit.anchor) / sizeof(Int);
      const Word* const ghosts = own + 3 * N;
      whole.listing = {sizeof(typename List::Element), List::aligned(List::first(visit)),
                       List::strides(visit.words).at[axes], List::length(visit.words), &last_entry};
      if constexpr (Shape.has_ghosts) {
        whole.listing.slots = reinterpret_cast<const Int*>(
            ghosts[abi::slots_word] +
            dot(visit.point(), position_at<axes>(ghosts + abi::slot_stride_word)));
        whole.listing.ghosts = reinterpret_cast<const char*>(ghosts[abi::ghosts_word]);
        whole.listing.own_low = ghosts[abi::own_low_word];
        whole.listing.own_high = ghosts[abi::own_high_word];
      }
    }
    whole.caller = visit.caller(call, parameter);
    return whole;
  }
};

// With `SharedOffset`, a GPU's block gathers its updates in shared memory first.
template <class P, int Word0, abi::ScatterMode Mode, int SharedOffset>
struct Scattering : Passive {
  using Held = unsigned;
  static constexpr bool scatters = true;
  using Cell = typename P::Cell;
  using Total = Backlog<Cell>;
  static constexpr int N = P::axes, constants = Word0 + abi::stride_word + N + 1;

  static GRIDLOOM_INLINE void load(unsigned& updates, const auto&) { updates = 0; }

  static GRIDLOOM_INLINE P bind(P*, unsigned& updates, Total& backlog, const auto& visit, int call,
                                int parameter) {
    const Word* const words = visit.words + Word0;
    const Word* const own = visit.words + constants;
    const Position<N> extents = position_at<N>(own);
    P scatter{Mode, Sharing::all, reinterpret_cast<char*>(words[abi::read_word]),
              position_at<N>(words + abi::stride_word + 1), extents};
    if constexpr (SharedOffset >= 0) {
      scatter.sharing = Sharing::block;
      scatter.cells = shared_memory() + SharedOffset;
      scatter.strides = dense_strides(extents, sizeof(Cell));
    } else if constexpr (Mode == abi::ScatterMode::post) {
      scatter.grid = position_at<N>(own + N);
      scatter.cursors = reinterpret_cast<Word*>(visit.header.cursors) +
                        Int{lane_of(visit.header)} * volume(scatter.grid);
      scatter.outbox = reinterpret_cast<decltype(scatter.outbox)>(visit.header.outbox);
    } else if (const int copies = int(own[N]); visit.header.parts > 0) {
      // Each of a CPU's threads has cells of its own, if there are enough.
      if (visit.header.parts <= copies) scatter.sharing = Sharing::alone;
      scatter.cells +=
          (visit.header.part < copies ? visit.header.part : 0) * words[abi::stride_word];
    }
    scatter.point = visit.flat_point();
    scatter.echoes = SharedOffset < 0 && visit.header.echoes;
    scatter.updates = &updates;
    scatter.caller = visit.caller(call, parameter);
    scatter.backlog = &backlog;
    return scatter;
  }

  // Collective over a block, before its points and after them.
  static GRIDLOOM_INLINE void open(const abi::Header&, const Word* words) {
    each_cell(words, [](Cell& own, auto& common) { own = common.emptied(); });
  }
  static GRIDLOOM_INLINE void close(const abi::Header& header, const Word* words) {
    if (!header.echoes)
      each_cell(words, [](Cell& own, auto& common) { common.merge(own, Sharing::all); });
  }

  static GRIDLOOM_INLINE void each_cell([[maybe_unused]] const Word* words,
                                        [[maybe_unused]] auto action) {
#ifdef __CUDACC_RTC__
    if constexpr (SharedOffset >= 0) {
      const Position<N> extents = position_at<N>(words + constants),
                        strides = position_at<N>(words + Word0 + abi::stride_word + 1);
      char* const cells = reinterpret_cast<char*>(words[Word0 + abi::read_word]);
      __syncthreads();
      for (int i = threadIdx.x; i < volume(extents); i += blockDim.x) {
        action(reinterpret_cast<Cell*>(shared_memory() + SharedOffset)[i],
               *reinterpret_cast<Cell*>(cells + dot(unflattened(i, extents), strides)));
      }
      __syncthreads();
    }
#endif
  }
};

template <int Word0>
struct Drawing : Passive {
  static GRIDLOOM_INLINE Random bind(Random*, Nothing&, Nothing&, const auto& visit, int, int) {
    return {visit.words[Word0], Word(visit.flat_point())};
  }
};

template <int Word0, int... Block>
struct Grouping : Passive {
  static constexpr int N = sizeof...(Block);

  static GRIDLOOM_INLINE Group<N> bind(Group<N>*, Nothing&, Nothing&, const auto& visit, int call,
                                       int parameter) {
    Group<N> group{{{call, parameter, visit.point()}, position_at<N>(visit.header.extent)}};
    each<N>([&]<int A>(Number<A>) GRIDLOOM_INLINED {
      constexpr int block[] = {Block...};
      const Int at = visit.point().at[A];
      const Word offset = at - visit.words[Word0 + A];
      group.ids.at[A] = offset / block[A];
      group.locals.at[A] = offset % block[A];
      group.extents.at[A] = lesser<Int>(block[A], visit.header.stop[A] - at + group.locals.at[A]);
    });
    group.caller = visit.caller(call, parameter);
    return group;
  }
};

template <int Offset, int Count>
struct InShared : Passive {
  template <class T>
  static GRIDLOOM_INLINE Shared<T> bind(Shared<T>*, Nothing&, Nothing&, const auto& visit, int call,
                                        int parameter) {
    return {reinterpret_cast<T*>(shared_memory() + Offset), Count, visit.caller(call, parameter)};
  }
};

}  // namespace gridloom
