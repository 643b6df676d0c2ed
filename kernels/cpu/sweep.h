// One CPU thread's loop over a box of points.
//
// Rows run through a loop that the compiler vectorises, in which no Near can reach a row's end.
// The ends take a second copy of the kernel, which vectorises only at constant edges.
// Accumulators' terms wait in a small buffer, so that they too are added a vector at a time.
#pragma once

#include "kernels/cpu/prefetch.h"
#include "kernels/cpu/totals.h"

namespace gridloom {

template <class Pass>
class Sweep {
 public:
  static GRIDLOOM_INLINE void run(const typename Pass::Arguments& given) {
    enter(given.header);
    const typename Pass::Arguments arguments = given;  // a copy, which no store can alias
    States states;
    typename Pass::Totals totals{};
    Sweep sweep{arguments.header, arguments.words, states, totals};
    sweep.template descend<0>({}, false);
    Pass::each_accumulator([&]<int I, class F>(Number<I>, F) {
      for (Int i = sweep.waiting; i < batch; ++i) get<I>(states).at[i] = F::Total::neutral();
      get<I>(totals).add(get<I>(states).at);
    });
    leave_totals<Pass>(totals, arguments.header);
  }

  static constexpr int batch = []<class... F>(List<F...>) {
    return batch_for((0 + ... + F::loaded_bytes));
  }(typename Pass::FieldList{});
  static constexpr int lanes = __BIGGEST_ALIGNMENT__ / 4;
  static constexpr int least_aligned_points = Pass::partial_size > 0 ? batch / 2 : 128;
  static constexpr int inner = Pass::inner;
  using Where = Position<Pass::axes>;

  // What a field keeps from point to point.
  template <class T>
  struct alignas(line_bytes) Terms {
    T at[batch];
  };
  template <class F>
  static auto state_of(F) {
    if constexpr (F::accumulates) {
      return Terms<typename F::Value>{};
    } else if constexpr (F::is_window) {
      return typename F::template Rows<inner, Pass::stepped>{};
    } else {
      return Nothing{};
    }
  }
  template <class... F>
  static Tuple<decltype(state_of(F{}))...> states_of(List<F...>);
  using States = decltype(states_of(typename Pass::FieldList{}));

  template <bool Inside>
  struct Point : Visit<Pass::axes, inner, inner, Inside> {
    // The same numbers, in a form from which g++ can tell that no edge is within reach. It then
    // drops a kernel's tests for edges, which seldom vectorise.
    GRIDLOOM_INLINE void refine(Index<Pass::axes>& index) const {
      each<Pass::axes>([&]<int A>(Number<A>) GRIDLOOM_INLINED {
        if constexpr (constexpr Int radius = Pass::template radius<A>; Inside && radius > 0) {
          const Int first = (index.site.point.at[A] - radius) & ((Int{1} << 62) - 1);
          index.site.point.at[A] = first + radius;
          index.extents.at[A] = first + greater(index.extents.at[A] - first, 2 * radius + 1);
        }
      });
    }
  };

  GRIDLOOM_INLINE void each_window(auto action) {
    each<Pass::fields>([&]<int I>(Number<I> number) GRIDLOOM_INLINED {
      if constexpr (Pass::template FieldAt<I>::is_window) action(number, get<I>(states));
    });
  }

  // `is_outer_edge` says whether one is within a radius.
  template <int Depth>
  GRIDLOOM_INLINE void descend(Where where, bool is_outer_edge) {
    constexpr int axis = Pass::template axis_at<Depth>;
    constexpr int radius = Pass::template radius<axis>;
    const Int first = header.first[axis], count = header.count[axis];
    const Int step = Pass::step(header, axis), limit = header.extent[axis] - radius;
    if constexpr (axis != inner) {
      bool was_edge = true;
      for (Int i = 0; i < count; ++i) {
        const Int at = where.at[axis] = first + i * step;
        const bool is_edge = radius > 0 && (at < radius || at >= limit);
        if (is_edge || was_edge)
          each_window([&](auto, auto& rows) { rows.template move_to<axis>(at, header, words); });
        was_edge = is_edge;
        descend<Depth + 1>(where, is_outer_edge || is_edge);
      }
    } else if constexpr (!Pass::has_windows) {
      row<true>(where, 0, count, count);
    } else {
      const auto before = [&](Int at) {
        return lesser(count, (greater(at - first, Int{0}) + step - 1) / step);
      };
      // Where the ends vectorise, each takes a whole vector.
      const Int margin =
          Pass::has_constant_edges && !Pass::stepped && radius > 1 && count >= 4 * lanes ? lanes
                                                                                         : 0;
      Int begin = Pass::has_index && is_outer_edge ? count : before(radius), end = before(limit);
      if (begin > 0) begin = greater(begin, lesser(margin, count));
      end = greater(begin, end < count ? lesser(end, count - margin) : end);
      row<true>(where, begin, end, is_outer_edge ? fill_row_points : count);
#pragma GCC unroll 1
      for (int side = 0; side < 2; ++side)
        row<false>(where, side ? end : 0, side ? count : begin,
                   Pass::stepped ? 1 : fill_row_points);
    }
  }

  // Returns how many of these points to take now. Stores that straddle cache lines are slow, so a
  // run first goes to where a line starts. One with terms reads ahead instead.
  GRIDLOOM_INLINE Int prepare(const Point<true>& point, Int count) const {
    Int to_line = 0;
    each<Pass::fields>([&]<int I>(Number<I>) {
      using F = typename Pass::template FieldAt<I>;
      if constexpr (F::is_element) {
        constexpr Int size = sizeof(typename F::Held);
        if (const char* written = F::contiguous(point, abi::write_word))
          to_line = -Word(written) % line_bytes / size;
        const char* const read = F::contiguous(point, abi::read_word);
        if (Pass::partial_size > 0 && read) prefetch(read + read_ahead_bytes, batch * size);
      }
    });
    return to_line > 0 && Pass::partial_size == 0 ? to_line : count;
  }

  // In runs of at most `most` points.
  template <bool Inside>
  GRIDLOOM_INLINE void row(Where where, Int begin, Int end, Int most) {
    while (begin < end) {
      where.at[inner] = header.first[inner] + begin * Pass::step(header, inner);
      Int count =
          lesser(end - begin, Pass::partial_size > 0 ? lesser(most, batch - waiting) : most);
      if (Inside && !Pass::stepped && count >= least_aligned_points)
        count = prepare({header, words, where}, count);
      if constexpr (Inside && Pass::has_windows && Pass::axes >= 3 && !Pass::stepped) {
        for (Int done = 0; done < count; done += NextRow<Pass>::points) {
          NextRow<Pass>::fetch(typename Pass::FieldList{}, Point<true>{header, words, where, done});
          visit<Inside>(where, done, lesser(done + NextRow<Pass>::points, count));
        }
      } else {
        visit<Inside>(where, 0, count);
      }
      begin += count;
      if (Pass::partial_size > 0 && (waiting += count) == batch) {
        Pass::each_accumulator(
            [&]<int I>(Number<I>, auto) { get<I>(totals).add(get<I>(states).at); });
        waiting = 0;
      }
    }
  }

  template <bool Inside>
  GRIDLOOM_INLINE void visit(Where anchor, Int begin, Int end) {
    const Int slot = waiting, step = Pass::step(header, inner);
#pragma GCC ivdep
    for (Int i = begin; i < end; ++i) {
      const Point<Inside> point{header, words, anchor, i * step};
      typename Pass::Registers held;
      Pass::load(held, point);
      each_window([&]<int I>(Number<I>, auto& rows) { rows.load(get<I>(held), point); });
      Pass::evaluate(held, totals, point);
      Pass::store(held, point);
      Pass::each_accumulator([&]<int I, class F>(Number<I>, F) {
        auto &kept = get<I>(states).at[slot + i], &term = get<I>(held).value;
        if constexpr (requires { F::Total::put(kept, term); }) {
          F::Total::put(kept, term);
        } else {
          kept = term;
        }
      });
    }
  }

  const abi::Header& header;
  const Word* words;
  States& states;
  typename Pass::Totals& totals;
  Int waiting = 0;
};

}  // namespace gridloom

// NOLINTBEGIN(bugprone-macro-parentheses)
#define GRIDLOOM_ENTRIES(name, Pass)                                                 \
  GRIDLOOM_EXPORT __attribute__((flatten)) void name(const Pass::Arguments* given) { \
    gridloom::Sweep<Pass>::run(*given);                                              \
  }                                                                                  \
  GRIDLOOM_EXPORT void name##_fold(const Pass::Arguments* given) { gridloom::fold<Pass>(*given); }
// NOLINTEND(bugprone-macro-parentheses)
