// Near, for a CPU's sweep.
//
// The edge rules of the outer axes only choose which rows to read, once for all points of a row.
// Beyond a constant edge, that is a row of the constant. So only a row's ends need other code.
#pragma once

#include "kernels/pass/edges.h"

namespace gridloom {

// The most points that the sweep takes at a time near an outer edge.
inline constexpr int fill_row_points = 256;

// Whether the compiler can tell that it holds.
GRIDLOOM_INLINE bool is_known(bool condition) {
  return __builtin_constant_p(condition) && condition;
}

// The row at some offset along an outer axis.
struct Across {
  Int distance;  // in bytes
  Int filled;    // all bits or none, since g++ would turn a choice into a branch
};

template <class T, int Axes>
struct Neighbourhood {
  Word anchor;
  const Across* across[Axes];  // by offset
  int inner;
  Axis along;
  Int shift;
  bool has_fills;     // whether an outer edge is constant
  const char* fills;  // which then stands for the anchor beyond it
  bool has_fill_row;  // or else that is one element
  const Word* fill;
  Int field_stride;  // of planar records

  // Those are read before the kernel runs, or its choices among them would not vectorise.
  const T* loaded;
  Position<Axes> loaded_strides;
  bool is_planar;

  Site<Axes> site;

  GRIDLOOM_INLINE void fail(Position<Axes> offset) const {
    fail_access(abi::FaultKind::offset, site, offset);
  }

  GRIDLOOM_INLINE T read(Position<Axes> offset) const {
    return is_planar ? loaded[dot(offset, loaded_strides)] : load<false>(offset);
  }

  template <bool IsPlanar>
  GRIDLOOM_INLINE T load(Position<Axes> offset) const {
    Word row = anchor;
    Int filled = 0, by = 0;
    each<Axes>([&]<int A>(Number<A>) GRIDLOOM_INLINED {
      if (A == inner) {
        by = offset.at[A];
      } else if (!is_known(offset.at[A] == 0)) {
        row += across[A][offset.at[A]].distance;
        if (has_fills) filled |= across[A][offset.at[A]].filled;
      }
    });
    const bool is_straight =
        along.edge == abi::Edge::open || along.edge == abi::Edge::constant || is_known(by == 0);
    // In two statements, or g++ adds first and converts each point's address in the loop.
    const char* place = reinterpret_cast<const char*>(row ^ ((row ^ Word(fills)) & filled));
    place += (is_straight ? shift + by : along.source(int(by))) *
             (is_straight && has_fill_row ? along.stride : along.stride & ~filled);
    if constexpr (IsPlanar) {
      static constexpr Word zeros = 0;
      const bool is_past = is_past_the_end(int(by));
      return Planar<T>::load(is_past ? reinterpret_cast<const char*>(&zeros) : place,
                             is_past ? 0 : field_stride & ~filled);
    } else {
      return is_past_the_end(int(by)) ? fill_at<T>(fill) : *reinterpret_cast<const T*>(place);
    }
  }

 private:
  // A row's end vectorises with masked loads, for which g++ wants one comparison.
  GRIDLOOM_INLINE bool is_past_the_end(int by) const {
    if (along.edge != abi::Edge::constant || is_known(by == 0)) return false;
    if (is_known(by < 0)) return along.shift < along.lowest() - by;
    return is_known(by > 0) ? along.shift > along.highest() - by : along.is_filled(by);
  }
};

template <class T, int... Radius, int Word0, abi::Stride Known, bool Narrow, abi::Edge... Edges>
struct Window<Near<T, Radius...>, Word0, Known, Narrow, Edges...> : Windowed<T, Word0, Radius...> {
  using P = Near<T, Radius...>;
  static constexpr int axes = P::axes;
  static constexpr abi::Edge edges[] = {Radius == 0 ? abi::Edge::open : Edges...};
  static constexpr bool is_planar = Known == abi::Stride::planar,
                        has_constant_edges =
                            ((Edges == abi::Edge::constant || Edges == abi::Edge::open) && ...);
  static constexpr Position<axes> box{{(is_planar ? 2 * Radius + 1 : 1)...}};

  struct Held {
    Neighbourhood<Bare<T>, axes> around;
    Bare<T> loaded[volume(box)];
  };

  static GRIDLOOM_INLINE P bind(P*, Held& held, Nothing&, const auto& visit, int call,
                                int parameter) {
    P near{held.around};
    if constexpr (is_planar) near.around.loaded = held.loaded + volume(box) / 2;
    near.around.site = {call, parameter, visit.point()};
    return near;
  }

  // What the sweep keeps from row to row.
  template <int Inner, bool Stepped>
  class Rows {
   public:
    // The sweep has come to this position on an outer axis.
    template <int A>
    GRIDLOOM_INLINE void move_to(Int at, const abi::Header& header, const Word* words) {
      constexpr int radius = Window::radius(A);
      const Int stride = words[Word0 + abi::stride_word + A];
      Axis axis{at, 0, stride, header.extent[A], edges[A], Narrow};
      for (int offset = -radius; offset <= radius; ++offset)
        across_[A][reach + offset] = {axis.source(offset) * stride, -Int(axis.is_filled(offset))};
      if (!has_fills || are_filled_ || (at >= radius && at + radius < axis.extent)) return;
      are_filled_ = true;
      const Int count = has_fill_row ? lesser<Int>(header.count[Inner], fill_row_points) : 1;
      for (Int i = 0; i < count + 2 * margin; ++i)
        fills_[i] = fill_at<Fill>(is_planar ? &zeros : Window::fill_words(words));
    }

    template <class V>
    GRIDLOOM_INLINE void load(Held& held, const V& visit) const {
      held.around = {
          .anchor = Word(visit.template anchor_address<T, Known>(Word0, abi::read_word)),
          .inner = Inner,
          .along = {visit.anchor.at[Inner], int(visit.shift),
                    visit.template stride<T, Known>(Word0, abi::read_word, Inner),
                    visit.header.extent[Inner], V::inside ? abi::Edge::open : edges[Inner], Narrow},
          .shift = visit.shift,
          .has_fills = has_fills,
          .fills = reinterpret_cast<const char*>(fills_ + margin),
          .has_fill_row = has_fill_row,
          .fill = Window::fill_words(visit.words),
          .loaded_strides = dense_strides(box, 1),
          .is_planar = is_planar};
      each<axes>([&]<int A>(Number<A>)
                     GRIDLOOM_INLINED { held.around.across[A] = across_[A] + reach; });
      if constexpr (is_planar) {
        held.around.field_stride = visit.template field_stride<T>(Word0, abi::read_word);
        each<volume(box)>([&]<int I>(Number<I>) GRIDLOOM_INLINED {
          Position<axes> offset = unflattened(I, box);
          each<axes>([&]<int A>(Number<A>) GRIDLOOM_INLINED { offset.at[A] -= box.at[A] / 2; });
          held.loaded[I] = held.around.template load<true>(offset);
        });
      }
    }

   private:
    static constexpr int greatest_outer(auto value_on) {
      int greatest = 0;
      for (int axis = 0; axis < axes; ++axis)
        greatest = greater<int>(greatest, axis == Inner ? 0 : value_on(axis));
      return greatest;
    }
    static constexpr int reach = greatest_outer(Window::radius);
    static constexpr bool has_fills = greatest_outer(
                              [](int axis) { return edges[axis] == abi::Edge::constant; }),
                          has_fill_row =
                              has_fills && !Stepped && Window::radius(Inner) <= fill_row_points &&
                              (is_planar || (Known == abi::Stride::unit && sizeof(T) <= 16));
    static constexpr int margin = has_fill_row ? Window::radius(Inner) : 0;
    static constexpr Word zeros = 0;
    using Fill = typename Choose<is_planar, typename Planar<Bare<T>>::Unit, Bare<T>>::type;

    Across across_[axes][2 * reach + 1];
    bool are_filled_ = false;
    Fill fills_[(has_fill_row ? fill_row_points : 1) + 2 * margin];
  };
};

}  // namespace gridloom
