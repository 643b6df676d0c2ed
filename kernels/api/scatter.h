// Updates at computed places.
//
// They go to cells, which a later launch settles into the array. Either each worker has cells for
// the whole array, or it has those of its own part, and all updates are posted to their owners.
#pragma once

#include "kernels/api/backlog.h"

namespace gridloom {

// An update on its way to its owner.
template <class T, int N>
struct Posted {
  Position<N> place;
  Word order;
  char value[sizeof(T)];
};

template <class T, int N, class Operator = Plus>
struct Scatter {
  static_assert(N >= 1 && N < abi::max_axes, "Scatter takes 1 to 5 axes");
  using Element = T;
  using Op = typename OperatorFor<T, Operator>::type;
  using Cell = typename CellOf<T, Op>::type;
  static constexpr int axes = N;

  abi::ScatterMode mode;
  Sharing sharing;
  char* cells;
  Position<N> strides, extents;
  Position<N> grid;      // of the owners
  Word* cursors;         // by owner, into `outbox`
  Posted<T, N>* outbox;  // null while the updates are only counted
  Word point;            // counted in C order
  bool echoes;
  unsigned* updates;  // that this point has made
  Caller caller;
  Backlog<Cell>* backlog;

  struct Place {
    const Scatter& scatter;
    Position<N> at;
    GRIDLOOM_INLINE void add(const T& x) const { scatter.update(at, x); }
    GRIDLOOM_INLINE void operator=(const T& x) const
      requires same<Op, Assign>
    {
      add(x);
    }
  };

  GRIDLOOM_INLINE long extent(Int axis) const { return extent_on(axis, extents, caller); }

  template <class... I>
  GRIDLOOM_INLINE Place operator()(I... indices) const {
    const Position<N> index = position_of<N>(indices...);
    check_index(caller, index, extents);
    return {*this, index};
  }

 private:
  GRIDLOOM_INLINE void update(Position<N> at, const T& x) const {
    using enum abi::ScatterMode;
    Word order = 0;
    if constexpr (same<Op, Assign>) {
      if (++*updates >> abi::assignment_bits != 0)
        fail_assertion("a point makes under 2^20 assignments", 1);
      order = point << abi::assignment_bits | *updates;
    }
    if (mode == ignore || echoes) return;
    if (mode == post) {
      Int owner = 0;
      each<N>([&]<int A>(Number<A>) GRIDLOOM_INLINED {
        owner = owner * grid.at[A] + abi::part_at(extents.at[A], grid.at[A], at.at[A]);
      });
      const Word slot = take_slot(cursors, int(owner));
      if (!outbox) return;
      Posted<T, N> update{at, order};
      memcpy(update.value, &x, sizeof x);
      outbox[slot] = update;
      return;
    }
    Cell& cell = *reinterpret_cast<Cell*>(cells + dot(at, strides));
    if constexpr (Backlog<Cell>::is_used) {
      if (mode == add && sharing == Sharing::alone) return backlog->add(cell, x);
    }
    if (mode == survey || sharing == Sharing::alone) cell.survey(x, order, sharing);
    if (mode != survey) cell.add(x, order, sharing);
  }
};

}  // namespace gridloom
