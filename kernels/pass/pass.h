// A pass: what happens at one point, whichever device loops over the points.
#pragma once

#include "kernels/pass/irregular.h"

namespace gridloom {

// A kernel, and the field for each of its parameters.
template <auto Kernel, int... FieldOf>
struct Call {};

template <abi::Loops Shape, int Words, int PartialSize, class Fields, class Calls>
struct Pass;

template <abi::Loops Shape, int Words, int PartialSize, class... Fields, class... Calls>
struct Pass<Shape, Words, PartialSize, List<Fields...>, List<Calls...>> {
  using Arguments = abi::Arguments<Words>;
  using Registers = Tuple<typename Fields::Held...>;
  using Totals = Tuple<typename Fields::Total...>;
  using FieldList = List<Fields...>;
  template <int I>
  using FieldAt = At<I, Fields...>;

  static constexpr abi::Loops shape = Shape;
  static constexpr int axes = Shape.axes;
  static constexpr int inner = Shape.order[axes - 1];
  static constexpr int march = Shape.march;
  static constexpr int unroll = Shape.unroll;
  static constexpr int pack = Shape.pack;
  static constexpr int fields = sizeof...(Fields);
  static constexpr bool stepped = Shape.stepped;
  static constexpr int partial_size = PartialSize;
  static constexpr bool has_windows = (Fields::is_window || ...);
  static constexpr bool has_constant_edges = (Fields::has_constant_edges && ...);
  static constexpr bool has_index = (Fields::is_index || ...);
  static constexpr bool scatters = (Fields::scatters || ...);
  static constexpr bool is_irregular = scatters || (Fields::is_whole || ...);
  template <int Depth>
  static constexpr int axis_at = Shape.order[Depth];
  template <int Axis>
  static constexpr int radius = [] {
    int widest = 0;
    ((widest = greater(widest, Fields::radius(Axis))), ...);
    return widest;
  }();

  template <bool Inside>
  using Point = Visit<axes, inner, march, Inside>;

  static GRIDLOOM_INLINE Int step(const abi::Header& header, int axis) {
    return stepped ? header.step[axis] : 1;
  }

  template <class Point>
  static GRIDLOOM_INLINE void load(Registers& held, const Point& point) {
    each<sizeof...(Fields)>([&]<int I>(Number<I>) { FieldAt<I>::load(get<I>(held), point); });
  }

  template <class Point>
  static GRIDLOOM_INLINE void evaluate(Registers& held, Totals& totals, const Point& point) {
    int call = 0;
    (invoke(Calls{}, call++, held, totals, point), ...);
  }

  template <class Point>
  static GRIDLOOM_INLINE void store(Registers& held, const Point& point) {
    each<sizeof...(Fields)>([&]<int I>(Number<I>) { FieldAt<I>::store(get<I>(held), point); });
  }

  // Collective over a GPU's block, before its points and after them.
  static GRIDLOOM_INLINE void open(const abi::Header& header, const Word* words) {
    (Fields::open(header, words), ...);
  }
  static GRIDLOOM_INLINE void close(const abi::Header& header, const Word* words) {
    (Fields::close(header, words), ...);
  }

  static constexpr Position<axes> block() {
    Position<axes> block{};
    for (int axis = 0; axis < axes; ++axis) block.at[axis] = Shape.block[axis];
    return block;
  }

  // All for one member of a group, if it has a point.
  static GRIDLOOM_INLINE void visit_in_group(const abi::Header& header, const Word* words,
                                             Totals& totals, Position<axes> group, int member) {
    constexpr Position<axes> shape = block();
    Position<axes> where = unflattened(member, shape);
    bool exists = member < volume(shape);
    each<axes>([&]<int A>(Number<A>) {
      where.at[A] += header.first[A] + group.at[A] * shape.at[A];
      exists &= where.at[A] < header.stop[A];
    });
    if (!exists) return;
    const Point<false> point{header, words, where};
    Registers held;
    load(held, point);
    evaluate(held, totals, point);
    store(held, point);
    each_accumulator([&]<int I, class F>(Number<I>, F) {
      typename F::Value terms[] = {get<I>(held).value};
      get<I>(totals).add(terms);
    });
  }

  // Calls action(Number<I>{}, field) for each accumulator.
  static GRIDLOOM_INLINE void each_accumulator(auto action) {
    each<sizeof...(Fields)>([&]<int I>(Number<I> number) {
      if constexpr (FieldAt<I>::accumulates) action(number, FieldAt<I>{});
    });
  }

 private:
  template <class P>
  static constexpr bool only_reads =
      !same<P, Bare<P>&> && same<Bare<P>, typename ElementOf<Bare<P>>::type>;

  template <class P, int F>
  static GRIDLOOM_INLINE decltype(auto) argument(Registers& before, Registers& held, Totals& totals,
                                                 const auto& point, int call, int parameter) {
    return FieldAt<F>::bind(static_cast<Bare<P>*>(nullptr),
                            get<F>(FieldAt<F>::is_element && only_reads<P> ? before : held),
                            get<F>(totals), point, call, parameter);
  }

  template <auto Kernel, int... F>
  static GRIDLOOM_INLINE void invoke(Call<Kernel, F...> what, int call, Registers& held,
                                     Totals& totals, const auto& point) {
    invoke(what, decltype(parameters_of(Kernel)){}, UpTo<sizeof...(F)>{}, call, held, totals,
           point);
  }

  // Not a lambda: NVRTC 12.4 does not expand a lambda's packs in step with its function's.
  template <auto Kernel, int... F, class... P, int... I>
  static GRIDLOOM_INLINE void invoke(Call<Kernel, F...>, List<P...>, Sequence<I...>, int call,
                                     Registers& held, Totals& totals, const auto& point) {
    // One element may go to a parameter that reads it and to one that writes it.
    Registers before = held;
    // Without a reference to take them, large parameters are built in place and never copied.
    if constexpr (((same<P, Bare<P>&> && !FieldAt<F>::is_element) || ...)) {
      Kernel(lvalue(argument<P, F>(before, held, totals, point, call, I))...);
    } else {
      Kernel(argument<P, F>(before, held, totals, point, call, I)...);
    }
  }
};

}  // namespace gridloom
